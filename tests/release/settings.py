"""The settings that are read from the environment, as an entry of a surface."""

from tests.release.rest import fields_of


def describe_settings(settings):
    """A default that is worked out on each machine, such as the home folder, is not in the schema, so is not kept."""
    prefix = settings.model_config["env_prefix"]
    fields = fields_of(settings.model_json_schema())
    return {"settings": {"takes": {f"{prefix}{name}".upper(): member for name, member in fields.items()}}}
