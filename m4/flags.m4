# JITREG_CHECK_FLAG(VARIABLE, FLAG): substitutes FLAG if the compiler knows it, and else nothing.
AC_DEFUN([JITREG_CHECK_FLAG], [
	AC_MSG_CHECKING([whether $CC takes $2])
	AS_IF([($CC -c -x c /dev/null -o conftest.o &&
		$CC -Werror $2 -r -nostdlib conftest.o -o conftest.r) >&AS_MESSAGE_LOG_FD 2>&1],
		[$1=$2; AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
	rm -f conftest.o conftest.r
	AC_SUBST([$1])
])
