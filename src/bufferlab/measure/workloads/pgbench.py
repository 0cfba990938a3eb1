"""Debian's pgbench as a workload."""

import re
from collections.abc import Mapping, Sequence

from bufferlab.engines.base import Engine
from bufferlab.engines.database import SETTINGS_FOLDER, Database
from bufferlab.engines.tally import Explain
from bufferlab.inputs.quoting import code_of
from bufferlab.measure.failing import error_in
from bufferlab.measure.workloads.pgbench_scripts import tagged
from bufferlab.measure.workloads.program import Program, Server, with_parameters
from bufferlab.model.failures import ErrorKind
from bufferlab.model.setting_types import SettingError

_TRIES = 10  # TRIES_MAX, in workload/replayer/step.h.
_UNTIL_TOLD = 10**8  # Seconds.


def _needs_a_scale(script: str) -> bool:
    code = code_of(script, backslash_escapes=False)
    first = re.search(r"(?<!:):scale\b|\\set\s+scale\s(?!.*:scale\b)", code)
    return bool(first and first[0] == ":scale")


class Pgbench(Program):
    backslash_escapes = False
    own_lines = re.compile(
        r"^(?:(?:number of [a-z ]+|total number of retries|scaling factor): |query mode: "
        r"(?=simple$|extended$|prepared$)\w+|(?:latency \w+|initial connection time|tps) = )"
        r"(?:[-\d./%() ]|ms|without initial connection time)*$",
        re.M,
    )
    updated_by = dict.fromkeys(("tpcb-like", "simple-update"), "pgbench_accounts")

    def check(self, engine: Engine) -> None:
        if engine.name != "postgres":
            fix = 'set engine = "postgres", or choose sysbench'
            raise SettingError("workload", f"pgbench cannot drive {engine.name}; {fix}")
        super().check(engine)
        if not any(script.weight for script in self.scripts):
            raise SettingError("script", "every weight is 0")
        if self.settings.dump:
            self._check_the_scale()

    def _check_the_scale(self) -> None:
        """Checks that :scale has a value where a script needs one.

        With a built-in script, pgbench counts its own table of branches and takes no other.
        """
        settings, texts = self.settings, [script.text for script in self.scripts]
        if settings.scale and None in texts:
            raise SettingError("scale", "a built-in script counts the dump's rows; remove it")
        is_known = settings.scale or None in texts or "scale" in dict(settings.environment)
        if not is_known and any(_needs_a_scale(text or "") for text in texts):
            fix = "set it to the value that suits the dump's rows; `advise` has --scale"
            raise SettingError("scale", f"a script uses :scale, which a dump lacks; {fix}")

    def loading_arguments(self, scale: int) -> Sequence[str]:
        return "--initialize", "--quiet", f"--scale={scale}"

    def window_count(self, asked: int) -> int:
        return -(-asked // self.settings.clients) * self.settings.clients

    def prepare(self, database: Database, seed: int) -> tuple[Sequence[str], Explain]:
        words, commands = [*self._arguments(seed), f"--time={_UNTIL_TOLD}"], list[tuple[str, str]]()
        for number, script in enumerate(self.scripts, 1):
            text = script.text
            if text is None:
                shown = database.guest.run(f"pgbench --show-script={script.name} 2>&1")
                text = shown.partition("\n")[2]
                words.append(f"--builtin={script.name}@0")  # So that it still finds its scale.
            text, found = tagged(text, len(commands) + 1)
            commands += [(script.name, command) for command in found]
            database.guest.put(path := f"{SETTINGS_FOLDER}/script{number}", text)
            words.append(f"--file={path}@{script.weight}")

        def explain(_number: int, place: int, code: str) -> ErrorKind:
            name, command = commands[place - 1] if place > 0 else (self.scripts[0].name, "")
            return error_in(command, code, name, backslash_escapes=False)

        self._commands = [command for _, command in commands]
        return words, explain

    def statements(self, database: Database) -> Mapping[tuple[int, int], str]:
        return {
            (0, place): with_parameters(r"(?<!:):\w+", command, backslash_escapes=False)
            for place, command in enumerate(self._commands, 1)
        }

    def plain_arguments(
        self, server: Server, seed: int, count: int, rate: float | None
    ) -> Sequence[str]:
        words = [*self._arguments(seed), f"--transactions={-(-count // self.settings.clients)}"]
        words += [f"--rate={rate}"] if rate else []
        kinds = (("builtin" if script.text is None else "file", script) for script in self.scripts)
        return words + [f"--{kind}={script.path}@{script.weight}" for kind, script in kinds]

    def _arguments(self, seed: int) -> list[str]:
        settings = self.settings
        words = ["--no-vacuum", f"--client={settings.clients}", f"--jobs={settings.threads}"]
        words += [
            f"--protocol={settings.protocol}",
            f"--random-seed={seed}",
            f"--max-tries={_TRIES}",
        ]
        if settings.connection == "per-transaction":
            words.append("--connect")
        words += [f"--define={name}={value}" for name, value in settings.environment]
        if settings.scale and all(script.text is not None for script in self.scripts):
            words.append(f"--scale={settings.scale}")
        return words
