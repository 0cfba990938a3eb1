"""The `bufferlab` command and its subcommands. Each subcommand does its own slow imports."""

import click

from bufferlab.cli import (
    advising,
    benchmarking,
    building,
    capturing,
    comparing,
    exploring,
    reproducing,
    running,
)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="bufferlab", prog_name="bufferlab")
def cli() -> None:
    """A fixed virtual computer that counts what each cache does under a database.

    Start with `bufferlab run cache-size`, or `bufferlab shell` to look around. Images and
    downloads are kept in BUFFERLAB_HOME.

    Exit status: 0 done, 1 a build or a cell failed, 2 bad input, 3 `compare --fail-on` found a
    loss, 4 it cannot tell, 125 the guest was lost.
    """


@cli.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print a shell's completion script: eval "$(bufferlab completion bash)"."""
    from click.shell_completion import shell_complete

    shell_complete(cli, {}, "bufferlab", "_BUFFERLAB_COMPLETE", f"{shell}_source")


_MODULES = advising, benchmarking, building, capturing, comparing, exploring, reproducing, running
for module in _MODULES:
    for command in module.COMMANDS:
        cli.add_command(command)
