stages:
  validate:
    cmd: faceparity validate
    deps:
      - data/dataset.json
      - data/manifest.csv
      - data/subjects.csv
    params:
      - params.yaml:
    outs:
      # The first two stay the same when a label is corrected, so no training is repeated.
      - build/validated
      - build/plans
      - reports/validation

  prepare:
    cmd: faceparity prepare
    deps:
      - build/validated
      - data/manifest.csv
      - data/images
    params: [seed, conditions, prepare]
    outs:
      - build/prepared

  train:
    matrix:
      recipe: ${recipes}
      condition: ${conditions}
    cmd: faceparity train "${key}"
    deps:
      # The run's recipe and seed, and the groups that it balances by, if any.
      - build/plans/${key}.json
      - build/prepared
    outs:
      - build/runs/${key}

  evaluate:
    cmd: faceparity evaluate
    deps:
      - build/plans
      - build/prepared/images.parquet
      - build/runs
      - data/dataset.json
      - data/subjects.csv
    params: [seed, labels, evaluate]
    outs:
      - reports/runs
      - reports/study.json

  report:
    cmd: faceparity report
    deps:
      - build/runs
      - reports/runs
      - reports/study.json
    outs:
      - reports/index.html
      - reports/tables
      - reports/figures
      - reports/plots
    metrics:
      - reports/metrics

  publish:
    cmd: faceparity publish
    deps:
      - reports/index.html
    # DVC cannot see the MLflow store, which may be new, moved or behind.
    always_changed: true

plots:
  - reports/plots/training:
      x: epoch
      y: loss
  - Recall gaps:
      template: bar_horizontal
      x: recall_gap
      y: {reports/plots/gaps.csv: comparison}
