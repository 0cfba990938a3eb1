"""Linux 2.4's recipe, against stand-ins written here. No test uses 2.4's source or sarge."""

import os
import subprocess
from pathlib import Path

import pytest

from bufferlab.base.paths import RESOURCES
from bufferlab.debian import packages
from bufferlab.engines.postgres.engine import Postgres
from bufferlab.image import kconfig
from bufferlab.inputs.settings import read_settings
from bufferlab.lab.lab import Lab
from bufferlab.model.parts import KERNELS
from bufferlab.model.profile import load_profile
from bufferlab.model.setting_types import SettingError
from bufferlab.vm import procfs
from bufferlab.vm.assembly import Assembly
from bufferlab.vm.qemu import qemu_options

FOLDER = RESOURCES / "kernel"
RECIPE = KERNELS["2.4"]

STAND_IN_HEADER = """
#pragma once
#define ENOMEM 12
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/types.h>
#define NR_CPUS 2
#define PAGE_SHIFT 12
#define PG_bufferlab_unread 22
#define S_IRUGO 0444
#define MKDEV(a, b) ((a) << 8 | (b))
#define MAJOR(d) ((d) >> 8)
#define MINOR(d) ((d) & 255)
#define ____cacheline_aligned
#define __init
#define __setup(name, function) int (*on_option)(char *) = function
#define __initcall(function) int (*on_boot)(void) = function
#define EXPORT_SYMBOL(name) extern int exported
#define smp_processor_id() 1
#define smp_wmb()
#define smp_rmb()
#define simple_strtoul strtoul
#define set_bit(n, word) (*(word) |= 1UL << (n))
#define test_bit(n, word) (*(word) >> (n) & 1)
#define test_and_clear_bit(n, word) (test_bit(n, word) && (*(word) ^= 1UL << (n), 1))
#define PageSlab(page) 0
#define Page_Uptodate(page) 0
#define buffer_uptodate(bh) ((bh)->valid)
#define buffer_mapped(bh) 1
#define seq_puts(file, text) fputs(text, stdout)
struct page { unsigned long flags; void *mapping; };
struct inode { int i_mode, i_dev, i_rdev; };
struct buffer_head { int valid; };
struct file;
struct seq_file { int unused; };
struct seq_operations {
	void *(*start)(struct seq_file *, loff_t *);
	void *(*next)(struct seq_file *, void *, loff_t *);
	void (*stop)(struct seq_file *, void *);
	int (*show)(struct seq_file *, void *);
};
struct file_operations { int (*open)(struct inode *, struct file *); int read, llseek, release; };
enum { seq_read, seq_lseek, seq_release };
static struct proc_dir_entry { struct file_operations *proc_fops; } the_entry;
#define create_proc_entry(name, mode, parent) (&the_entry)
static int seq_open(struct file *file, struct seq_operations *records)
{
	struct seq_file sequence;
	loff_t at = 0;
	void *record = records->start(&sequence, &at);
	for (; record; record = records->next(&sequence, record, &at))
		records->show(&sequence, record);
	return records->start(&sequence, &at) != NULL;
}
"""

EXERCISE = """
#include "fs/bufferlab_counters.c"
int main(void)
{
	struct inode file = { S_IFREG, MKDEV(8, 65), 0 };
	struct page cached = { 0, &file }, direct = { 0, NULL };
	struct buffer_head fresh = { 0 }, valid = { 1 };

	on_boot();
	bufferlab_getblk(MKDEV(8, 49), &fresh);
	bufferlab_getblk(MKDEV(8, 49), &valid);
	bufferlab_getblk(MKDEV(8, 1), &valid);
	bufferlab_disk_read(file.i_dev, &cached);
	bufferlab_disk_read(file.i_dev, &direct);
	bufferlab_file_read(&file, &cached, 0, 4096);
	bufferlab_file_read(&file, &cached, 100, 1);
	bufferlab_file_read(&file, &cached, 4095, 1);
	return direct.flags || the_entry.proc_fops->open(NULL, NULL);
}
"""


def test_the_port_counts_as_gnu89_with_stand_in_headers(tmp_path: Path) -> None:
    tree = tmp_path
    for name, ours in RECIPE.files.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_bytes((FOLDER / ours).read_bytes())
    (tree / "stand_in.h").write_text(STAND_IN_HEADER)
    (tree / "exercise.c").write_text(EXERCISE)
    for line in (FOLDER / "2.4/port.h").read_text().splitlines():
        if line.startswith("#include <"):
            (tree / "include" / line.split("<")[1].rstrip(">")).write_text("")
    subprocess.run(
        ["gcc", "-std=gnu89", "-Wall", "-Wdeclaration-after-statement", "-Werror", "-Iinclude",
         "-include", "stand_in.h", "-o", "exercise", "exercise.c"],
        cwd=tree, check=True,
    )  # fmt: skip
    shown = subprocess.run([tree / "exercise"], capture_output=True, text=True, check=True).stdout
    assert len(shown.splitlines()) == 2
    assert procfs.parse_bufferlab(shown) == {
        "8:49": {"getblk_hits": 1, "getblk_misses": 1, "page_hits": 0, "page_misses": 0},
        "8:65": {"getblk_hits": 0, "getblk_misses": 0, "page_hits": 2, "page_misses": 1},
    }


def test_build_script_drives_a_stand_in_makefile(tmp_path: Path) -> None:
    (tmp_path / "out").mkdir()
    (tmp_path / "Makefile").write_text(
        "CC = gcc\n"
        "oldconfig:\n\tread answer\n"
        "dep:\n\tmkdir -p arch/$(ARCH)/boot fs\n"
        "bzImage:\n\techo $(CC) `whoami` `date` >arch/$(ARCH)/boot/bzImage; touch vmlinux\n"
        "modules:\n\techo module >fs/bufferlab.o\n"
    )
    config = (FOLDER / "2.4/config").read_text()
    (tmp_path / "config").write_text(config)
    script = (FOLDER / "2.4/build.sh").read_text().replace("/in/", "./").replace("/out/", "out/")
    for step in ("configure", "compile"):
        subprocess.run(
            ["sh", "-c", script, "build.sh", step],
            cwd=tmp_path,
            env={"PATH": os.environ["PATH"], "CC": "gcc-3.3", "JOBS": "1"},
            check=True,
        )
    answers = (tmp_path / ".config").read_text()
    assert kconfig.options(answers) == kconfig.options(config)
    assert len(answers.splitlines()) == len(kconfig.options(config))
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"bzImage", "module", "vmlinux"}
    assert (tmp_path / "out/bzImage").read_text().startswith("gcc-3.3 bufferlab Wed Jan 9")


def test_the_longest_command_line_fits_and_there_is_no_acpi() -> None:
    profile = load_profile("2002")
    settings = Lab(profile).settings({"swap": "none"})
    machine = Assembly(profile, Path("kernel"), (), settings, Path("qemu"), period_platform=True)
    options = {option[0]: option[-1] for option in qemu_options(machine)}
    assert len(options["-append"]) < 255
    assert "sym53c8xx=tags:1" in options["-append"].split()
    assert "acpi=off" in options["-machine"]


@pytest.mark.parametrize("name", ["build-sarge", "system-sarge", "postgres-sarge"])
def test_sarge_roots_are_i386_and_have_a_shell(name: str) -> None:
    recipe = packages.recipes()[name]
    assert (recipe.release, recipe.debian_architecture) == (RECIPE.release, "i386")
    assert recipe.links["bin/sh"] in recipe.packages
    assert not set(recipe.packages) & set(recipe.skip)


def test_only_sarges_postgres_refuses_a_cache_of_2g() -> None:
    settings = read_settings({"cache": "2G"})
    Postgres("bookworm").check(settings)
    with pytest.raises(SettingError, match="at most 1900M, not 2048M"):
        Postgres("sarge").check(settings)


def test_the_source_archive_is_named_after_its_package() -> None:
    (package,) = packages.recipes()["linux-2.4"].packages
    assert RECIPE.source_archive == f"usr/src/{package}.tar.bz2"
