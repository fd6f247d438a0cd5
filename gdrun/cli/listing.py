"""`gdrun list`"""

from gdrun.cli import options as o
lazy from gdrun.experiments.plugins import load_plugins
lazy from gdrun.report.catalogue import catalogue
lazy from gdrun.report.terminal.screen import Screen, print_json


def list_all(json: o.Json = False, plugin: o.Plugin = None) -> None:
    """List the bundled configs, optimizers, losses and schedules.

    \b
    Example:
      gdrun list --plugin my_rules.py
    """
    load_plugins(plugin or [])
    if json:
        print_json({title: [each._asdict() for each in group] for title, group in catalogue().items()})
        return
    screen = Screen()
    for title, entries in catalogue().items():
        screen.say(title.capitalize(), "bold")
        indent = max(len(entry.name) for entry in entries) + 4
        for name, description, options in entries:
            screen.say(
                f"{description} [{options}]" if options else description, "", f"  {name}", "cyan", indent
            )
        screen.blank()
    screen.say("Run one with `gdrun run NAME`, or copy it with `gdrun new FILE --from NAME`.")
