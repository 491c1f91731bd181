"""Settings for search by meaning."""

import attrs

from lorelog.core.settings.review import is_a_url, is_a_variable


@attrs.frozen
class MeaningSettings:
    model: str = ""  # a hub name or a folder; with base_url, the endpoint's name for its model
    base_url: str = attrs.field(default="", validator=is_a_url)
    api_key_env: str = attrs.field(default="", validator=is_a_variable)
