# `mlflow run . --env-manager local` uses the environment that faceparity is installed in.
# Without that option MLflow makes one through pyenv, with its own version of Python, and finds faceparity on the PATH.
# To install it there instead, add its path or git URL under dependencies.
dependencies: []
