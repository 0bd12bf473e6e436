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
      # It stays the same when a label is corrected, so no training is repeated.
      - build/validated
      - reports/validation

  plan:
    cmd: faceparity plan
    deps:
      - build/validated
    outs:
      - build/plans
      - build/inputs
    # It writes down what DVC cannot see: the version of each stage's method, and the models' files.
    always_changed: true

  prepare:
    cmd: faceparity prepare
    deps:
      - build/inputs/prepare.json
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
      # The run's recipe, seed and model files, and the groups that it balances by, if any.
      - build/plans/${key}.json
      - build/prepared
    outs:
      - build/runs/${key}

  evaluate:
    cmd: faceparity evaluate
    deps:
      - build/inputs/evaluate.json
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
      - build/inputs/report.json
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
