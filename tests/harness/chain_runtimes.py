"""Starts each runtime on a program of tests/programs/runtimes/chain, with the flags for its files.

A starter prepares the folder, and returns the command and its variables. Runtimes that Debian
lacks are named by a variable, such as $JULIA, which scripts/test-other-versions sets.
"""
import contextlib
import json
import os
import subprocess
import time
from pathlib import Path

from . import programs, stock_runtimes, tools, v8_logs

SOURCES = programs.PROGRAMS / "runtimes/chain"
QUIET = {"DO_NOT_TRACK": "1", "BUN_ENABLE_CRASH_REPORTING": "0",
         "DENO_NO_UPDATE_CHECK": "1", "DOTNET_CLI_TELEMETRY_OPTOUT": "1"}
V8_FLAGS = ["--perf-prof", "--log-code", "--interpreted-frames-native-stack",
            "--no-turbo-inlining", "--no-concurrent-recompilation"]


def named(variable):
    return tools.tool(os.environ.get(variable), variable.lower())


def mcjit(folder):
    tools.run(tools.tool("clang"), "-g", "-S", "-emit-llvm", SOURCES / "chain.c", "-o",
              "chain.ll", cwd=folder)
    return [tools.tool("lli-19"), "-jit-kind=mcjit", "chain.ll"], {"JITDUMPDIR": str(folder)}


def jitlink(folder):
    tools.run(tools.tool("clang"), "-g", "-fPIC", "-c", SOURCES / "chain.c", cwd=folder)
    return [tools.tool("llvm-jitlink-19"), "-perf-support", "-debugger-support=false",
            "chain.o"], {"JITDUMPDIR": str(folder)}


def erlang(folder):
    tools.run(tools.tool("erlc"), SOURCES / "chain.erl", cwd=folder)
    return [tools.tool("erl"), "+JPperf", "true", "+S", "1", "+SDcpu", "1", "+SDio", "1",
            "-noshell", "-s", "chain", "main"], {}


def php(folder):
    settings = ["enable_cli=1", "jit_buffer_size=4M", "jit=function", "jit_debug=0x10",
                "file_update_protection=0"]
    return [tools.tool("php"), *[f"-dopcache.{each}" for each in settings],
            SOURCES / "chain.php"], {}


def mono(folder):
    tools.run(tools.tool("mcs"), "-out:chain.exe", SOURCES / "chain.cs", cwd=folder)
    return [tools.tool("mono"), "--jitmap", "chain.exe"], {}


def jdk_tool(name):
    home = os.environ.get("JAVA_HOME")
    return tools.tool(home and f"{home}/bin/{name}", name)


def java(folder, keeps_chain=True):
    tools.run(jdk_tool("javac"), "-d", folder, SOURCES / "Chain.java")
    return [jdk_tool("java"), f"-XX:{'+' if keeps_chain else '-'}PreserveFramePointer",
            "-XX:-Inline", "-Xbatch", "-XX:-TieredCompilation", "-XX:+UseSerialGC", "Chain"], {}


def node(folder):
    maglev = ["--no-maglev"] if "--maglev" in tools.run(v8_logs.node(), "--v8-options").stdout \
        else []
    return [v8_logs.node(), *V8_FLAGS, *maglev, SOURCES / "chain.js"], {}


def deno(folder):
    flags = ",".join([*V8_FLAGS, "--no-maglev"])
    return [named("DENO"), "run", f"--v8-flags={flags}", SOURCES / "chain.js"], {
        "DENO_DIR": str(folder)}


def bun(folder):
    return [named("BUN"), SOURCES / "chain.js"], {
        "BUN_JSC_useJITDump": "1", "BUN_JSC_maximumInliningDepth": "1",
        "BUN_JSC_useConcurrentJIT": "0"}


def julia(folder):
    return [named("JULIA"), "--startup-file=no", SOURCES / "chain.jl"], {
        "ENABLE_JITPROFILING": "1", "JITDUMPDIR": str(folder)}


def dotnet(folder):
    home = Path(named("DOTNET")).resolve().parent
    framework = max(home.glob("shared/Microsoft.NETCore.App/*"))
    libraries = ["System.Runtime", "System.Console", "System.Private.CoreLib"]
    tools.run(home / "dotnet", max(home.glob("sdk/*/Roslyn/bincore/csc.dll")), "-nologo",
              "-optimize", "-out:chain.dll", *[f"-r:{framework}/{each}.dll" for each in libraries],
              SOURCES / "chain.cs", cwd=folder, env={**os.environ, **QUIET})
    (folder / "chain.runtimeconfig.json").write_text(json.dumps({"runtimeOptions": {
        "framework": {"name": "Microsoft.NETCore.App", "version": framework.name}}}))
    return [home / "dotnet", "chain.dll"], {
        "DOTNET_PerfMapEnabled": "3", "DOTNET_EnableDiagnostics_IPC": "0",
        "DOTNET_EnableDiagnostics_Debugger": "0", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}


def ruby(folder):
    return [named("RUBY"), "--yjit", "--yjit-perf", SOURCES / "chain.rb"], {}


def cpu_ticks(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[11])


def let_run(process):
    start = cpu_ticks(process.pid)
    while cpu_ticks(process.pid) < start + 15:
        assert process.poll() is None
        time.sleep(0.02)


@contextlib.contextmanager
def spinning(starter, folder):
    """Gives the process once it has spent a while in its loop."""
    words, variables = starter(folder)
    process = subprocess.Popen(list(map(str, words)), cwd=folder, stdin=subprocess.PIPE,
                               stdout=subprocess.PIPE, env={**os.environ, **QUIET, **variables},
                               preexec_fn=programs.allow_cores)
    try:
        assert b"ready\n" in process.stdout
        let_run(process)
        yield process
    finally:
        process.kill()
        for path in [*stock_runtimes.files_in_tmp(process.pid), *folder.glob("core*"),
                     *Path("/tmp").glob(f"jit-*-{process.pid}-*"),
                     Path(f"/tmp/perfinfo-{process.pid}.map")]:
            path.unlink(missing_ok=True)
