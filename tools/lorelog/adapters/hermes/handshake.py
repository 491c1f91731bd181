"""Run by Hermes's Python: loads the plugins as Hermes does, and prints the store that ours reaches."""

import sys

from hermes_cli.plugins import discover_plugins, get_plugin_manager

from lorelog.adapters.hermes.link import NAME


def main() -> None:
    discover_plugins()
    ours = next((plugin for plugin in get_plugin_manager().list_plugins() if plugin["name"] == NAME), None)
    if not (ours and ours["enabled"]):
        sys.exit(f"Hermes did not load the plugin: {ours['error'] if ours else 'it has no entry point'}")
    from lorelog.adapters.hermes import host

    if (store := host.store()) is None:
        sys.exit("The plugin found no store.")
    store.proposals.pending()
    print(store.home)


if __name__ == "__main__":
    main()
