# shellcheck shell=sh
# For scripts that run the whole suite, to source at the top of the tree.
# Debian 12 has no CPython with -X perf_jit, so that one comes from conda-forge.
python=${OTHER_VERSIONS:-$PWD/build/other-versions}/python315
if [ -z "${PYTHON_WITH_PERF:-}" ] && ! command -v python3.15 >/dev/null; then
	if [ -n "${CI:-}" ] || command -v micromamba >/dev/null; then
		[ -d "$python" ] || micromamba create -q -y -p "$python" -c conda-forge python=3.15
		export PYTHON_WITH_PERF="$python/bin/python"
	else
		echo "Without micromamba or python3.15, the tests of CPython are skipped." >&2
		export JITREG_MAY_SKIP="python3.15 is missing"
	fi
fi
