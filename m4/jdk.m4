# JITREG_CHECK_JDK
# Finds the JDK whose jvmti.h the JVM agent is built with: the folder given to --with-jdk, else
# $JAVA_HOME, else the one that holds javac. Sets with_jdk to that folder or to "no", JNI_CPPFLAGS,
# and the conditional WITH_JVM.
AC_DEFUN([JITREG_CHECK_JDK], [
AC_ARG_WITH([jdk], [AS_HELP_STRING([--with-jdk@<:@=DIR@:>@],
	[build the JVM agent with this JDK; by default it is built where one is found])],
	[], [with_jdk=check])
AC_MSG_CHECKING([for a JDK])
jdk_wanted=$with_jdk
AS_CASE([$jdk_wanted], [check | yes], [
	with_jdk=$JAVA_HOME
	AS_IF([test ! -f "$with_jdk/include/jvmti.h" && jdk_javac=$(command -v javac)],
		[with_jdk=$(dirname "$(dirname "$(readlink -f "$jdk_javac")")")])
])
AS_IF([test -n "$with_jdk" && test -f "$with_jdk/include/jvmti.h"],
	[JNI_CPPFLAGS="-isystem $with_jdk/include -isystem $with_jdk/include/linux"], [with_jdk=no])
AC_MSG_RESULT([$with_jdk])
AS_CASE([$jdk_wanted/$with_jdk],
	[check/no | no/no], [],
	[yes/no], [AC_MSG_ERROR([no JDK found: install default-jdk-headless, or pass --with-jdk=DIR])],
	[*/no], [AC_MSG_ERROR([$jdk_wanted is not a JDK: it has no include/jvmti.h])])
AC_SUBST([with_jdk])
AC_SUBST([JNI_CPPFLAGS])
AM_CONDITIONAL([WITH_JVM], [test "$with_jdk" != no])
])
