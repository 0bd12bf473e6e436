# `mlflow run . --env-manager local` uses the environment that faceparity is installed in.
# To let MLflow build one, add the path or git URL of faceparity under dependencies.
python: "3.11"
dependencies: []
