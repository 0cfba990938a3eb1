"""Debian's pgbench as a workload."""

import re
from collections.abc import Sequence

from bufferlab.engines.base import Engine
from bufferlab.engines.replay import Window
from bufferlab.inputs.quoting import code_of
from bufferlab.inputs.statements import is_a_query
from bufferlab.measure.workloads.program import TIMINGS, Program, Server, add_timings
from bufferlab.model.setting_types import SettingError

_TRIES = 10
_COMMAND = re.compile(r"^ +[0-9.]+ +[0-9]+ +[0-9]+ +([^\\\s].*)", re.M)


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
            mend = 'set engine = "postgres", or choose sysbench'
            raise SettingError("workload", f"pgbench cannot drive {engine.name}; {mend}")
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
            mend = "set it to the value that suits the dump's rows; `advise` has --scale"
            raise SettingError("scale", f"a script uses :scale, which a dump lacks; {mend}")

    def loading_arguments(self, scale: int) -> Sequence[str]:
        return "--initialize", "--quiet", f"--scale={scale}"

    def command(
        self, database: Server, seed: int, count: int | None, rate: float | None
    ) -> Sequence[str]:
        settings = self.settings
        words = ["pgbench", "--no-vacuum", f"--client={settings.clients}", f"--random-seed={seed}"]
        words += [
            f"--max-tries={_TRIES}",
            "--report-per-command",
            "--log",
            f"--log-prefix={TIMINGS}",
        ]
        words.append("--progress=3600")  # Without it, its mean latency is only a quotient.
        each = count and -(-count // settings.clients)
        words.append(f"--transactions={each}" if each else f"--time={settings.seconds}")
        words += [f"--rate={rate}"] if rate else []
        if settings.connection == "per-transaction":
            words.append("--connect")
        words += [f"--define={name}={value}" for name, value in settings.environment]
        if settings.scale and all(script.text is not None for script in self.scripts):
            words.append(f"--scale={settings.scale}")
        for script in self.scripts:
            flag = "builtin" if script.text is None else "file"
            words.append(f"--{flag}={script.path}@{script.weight}")
        return words

    def read(self, window: Window, timings: str) -> None:
        reports = re.split(r"^SQL script [0-9]+:", window.output, flags=re.M)
        sizes = [
            sum(is_a_query(command, backslash_escapes=False) for command in _COMMAND.findall(text))
            for text in reports[1:] or reports
        ]
        done = []
        for line in timings.splitlines():
            _client, _number, took, script, seconds, microseconds, *_lag, retries = line.split()
            window.retries += int(retries)
            if took.isdigit():
                done.append((int(seconds) * 10**6 + int(microseconds), int(took)))
                window.queries += sizes[int(script)]
            else:
                window.failed += 1
        add_timings(window, done)
