"""A study's registered models: which names are its own, which version is `latest`, and which have been retired."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
from mlflow.entities import LoggedModel
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException

from faceparity.errors import InputError
from faceparity.files import folder_key, key_of
from faceparity.tracking.home import DEFAULT_NAME
from faceparity.tracking.models.logged import StoredModel
from faceparity.tracking.store import KEY_TAG, Store, every, unless_it_exists

# Unity Catalog allows no dot in a tag's name.
PREFIX_TAG, MODEL_TAG, PAGE_TAG = "faceparity_prefix", "faceparity_model", "faceparity_page"
VERSIONS_TAG = "mlflow.modelVersions"  # links a logged model's page to its versions
RETIRED = "-retired"  # No run's name ends so.
CURRENT = "current"  # an alias, for Unity Catalog, which has no `latest`


@dataclass(frozen=True)
class Registry:
    store: Store
    prefix: str

    @property
    def client(self) -> mlflow.MlflowClient:
        return self.store.client

    @property
    def is_unity_catalog(self) -> bool:
        return mlflow.get_registry_uri().startswith(("databricks-uc", "uc:"))

    def usual_name(self, run: str) -> str:
        name = f"{self.prefix}-{run}"
        return name.lower() if self.is_unity_catalog else name

    def claim(self, run: str) -> str:
        """The run's registered name. Where another study has the usual one, this study's identity sets it apart."""
        if self.is_unity_catalog and self.prefix.count(".") != 2:
            raise InputError("Unity Catalog needs a catalog and a schema in tracking.models, as in main.faces.study.")
        usual, apart = self.usual_name(run), self.usual_name(f"{self.store.identity[:6]}-{run}")
        if self._holder(apart) is None and self._take(usual):
            return usual
        if self._take(apart):
            return apart
        raise InputError(f"The model {apart} is another study's. Set tracking.models in params.yaml to a new name.")

    def register(self, name: str, model: LoggedModel, stored: StoredModel) -> bool:
        """Make this model the latest, also when it has come back from DVC's cache. Says whether that took a change."""
        latest = self._latest(name)
        if latest is None or not self._serves(latest, model, stored):
            tags = {MODEL_TAG: model.model_id}
            latest = self.client.create_model_version(
                name, model.artifact_location, model.source_run_id, tags, model_id=model.model_id
            )
        own_page = stored.page(f"models:/{name}/{latest.version}")
        if latest.tags.get(PAGE_TAG) == key_of(own_page):
            return False
        if self.is_unity_catalog:
            self.client.set_registered_model_alias(name, CURRENT, latest.version)
        newest = f"@{CURRENT}" if self.is_unity_catalog else "/latest"
        self.client.update_registered_model(name, stored.page(f"models:/{name}{newest}"))
        self.client.update_model_version(name, latest.version, own_page)
        self._link(model.model_id, name, latest.version)
        # Last, so that an interrupted registration is finished. It also keeps a user's edits until ours change.
        self.client.set_model_version_tag(name, latest.version, MODEL_TAG, model.model_id)
        self.client.set_model_version_tag(name, latest.version, PAGE_TAG, key_of(own_page))
        return True

    def retire_all_but(self, current: Collection[str]) -> Iterator[tuple[str, str]]:
        """Rename the study's other models, which keeps their versions and aliases. Yields each old and new name."""
        # A copy of the study may share its identity and a server, under another prefix.
        any_prefix = self.store.is_embedded
        condition = None if any_prefix or self.is_unity_catalog else f"name LIKE '{self.prefix}-%'"
        names = [model.name for model in every(partial(self.client.search_registered_models, condition))]
        for name in names:
            if name in current or name.endswith(RETIRED) or not (any_prefix or name.startswith(self.usual_name(""))):
                continue
            model = self.client.get_registered_model(name)
            if self._owns(model) and (any_prefix or model.tags.get(PREFIX_TAG, DEFAULT_NAME) == self.prefix):
                is_taken = name + RETIRED in names  # An earlier release has registered the name again.
                retired = f"{name}-{model.creation_timestamp}{RETIRED}" if is_taken else name + RETIRED
                self._rename(name, retired, f"Retired: its study no longer has this run, and `{name}` serves nothing.")
                yield name, retired

    def _holder(self, name: str) -> RegisteredModel | None:
        """A retired model keeps its name from other studies, whose models its old clients would otherwise get."""
        for candidate in (name, name + RETIRED):
            try:
                return self.client.get_registered_model(candidate)
            except MlflowException as error:
                if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "NOT_FOUND"):
                    raise
        return None

    def _take(self, name: str) -> bool:
        ownership = {tag.replace(".", "_"): value for tag, value in self.store.ownership.items()}
        ownership[PREFIX_TAG] = self.prefix
        if self._holder(name) is None:
            with unless_it_exists():  # Of two studies that try at once, one gets it.
                self.client.create_registered_model(name, ownership)
        model = self._holder(name)
        if model is None or not (self._owns(model) or self._is_unused(model)):
            return False
        if model.name != name:
            self._rename(model.name, name, "")
        for tag, value in ownership.items():
            if model.tags.get(tag) != value:
                self.client.set_registered_model_tag(name, tag, value)
        return True

    def _owns(self, model: RegisteredModel) -> bool:
        if PREFIX_TAG in model.tags:
            return self.store.owns({tag.replace("_", "."): value for tag, value in model.tags.items()})
        if self.is_unity_catalog or not model.name.startswith(f"{DEFAULT_NAME}-"):
            return False
        # Format 1 tagged only the versions, and the study that registered last has the name.
        keyed = [version for version in self._versions(model.name) if KEY_TAG in version.tags]
        originals = [version for version in keyed if not str(version.source).startswith("models:")]
        return bool(originals) and (self.store.is_embedded or originals[-1].run_id in self._own_run_ids)

    def _is_unused(self, model: RegisteredModel) -> bool:
        """As when an administrator has made it for the study."""
        return PREFIX_TAG not in model.tags and not self._versions(model.name)

    @cached_property
    def _own_run_ids(self) -> set[str]:
        return {run.info.run_id for run in self.store.own_runs()}

    def _versions(self, name: str) -> list[ModelVersion]:
        """Oldest first. Unity Catalog cannot sort them."""
        versions = every(partial(self.client.search_model_versions, f"name = '{name}'"))
        return sorted(versions, key=lambda version: int(version.version))

    def _latest(self, name: str) -> ModelVersion | None:
        versions = self._versions(name)
        return self.client.get_model_version(name, versions[-1].version) if versions else None

    def _serves(self, version: ModelVersion, model: LoggedModel, stored: StoredModel) -> bool:
        if MODEL_TAG in version.tags or version.run_id != model.source_run_id:
            return version.tags.get(MODEL_TAG) == model.model_id
        with TemporaryDirectory() as scratch:  # Format 1 kept the model among the run's artifacts.
            try:
                folder = mlflow.artifacts.download_artifacts(f"{version.source}/data/model", dst_path=scratch)
            except (MlflowException, FileNotFoundError):
                return False
            return folder_key(Path(folder)) == stored.content

    def _rename(self, name: str, new_name: str, description: str) -> None:
        for found in self._versions(name):
            version = self.client.get_model_version(name, found.version)
            if PAGE_TAG in version.tags:  # The next registration then writes the pages again.
                self.client.delete_model_version_tag(name, version.version, PAGE_TAG)
            if MODEL_TAG in version.tags:
                self._link(version.tags[MODEL_TAG], new_name, version.version, former_name=name)
        self.client.update_registered_model(name, description or new_name)
        self.client.rename_registered_model(name, new_name)

    def _link(self, model_id: str, name: str, version: str, former_name: str | None = None) -> None:
        try:
            tags = self.client.get_logged_model(model_id).tags
        except MlflowException as error:
            if error.error_code == "RESOURCE_DOES_NOT_EXIST":  # A user has deleted it.
                return
            raise
        links = json.loads(tags.get(VERSIONS_TAG, "[]"))
        same = {(name, str(version)), (former_name, str(version))}
        others = [link for link in links if (link["name"], str(link["version"])) not in same]
        links = [*others, {"name": name, "version": str(version)}]
        self.client.set_logged_model_tags(model_id, {VERSIONS_TAG: json.dumps(links)})
