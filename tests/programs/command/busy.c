/* A program that knows nothing of libjitreg, and uses CPU time in known shares.
 *
 *	busy threads    300 ms in heavy() on "first", and 100 ms in light() on "second"
 *	busy family     200 ms each: in a child, in a grandchild after an exec, and in an orphan
 *	busy endless    prints "ready", and runs heavy() until its input ends
 *	busy calls      makes system calls that a stop would spoil, and checks each result
 *	busy without-perf COMMAND...  runs it where perf events are forbidden */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static volatile long sink;

static NOINLINE long milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define DEFINE_BURNER(name)                                                                        \
	static NOINLINE void name(long time)                                                       \
	{                                                                                          \
		for (long end = milliseconds() + time; milliseconds() < end;)                      \
			for (int i = 0; i < 200000; i++)                                           \
				sink += __LINE__;                                                  \
	}

DEFINE_BURNER(heavy)
DEFINE_BURNER(light)
DEFINE_BURNER(orphaned)

static void *first(void *unused)
{
	pthread_setname_np(pthread_self(), "first");
	heavy(300);
	return unused;
}

static void *second(void *unused)
{
	pthread_setname_np(pthread_self(), "second");
	light(100);
	return unused;
}

static void run_together(void *(*one)(void *), void *(*other)(void *))
{
	pthread_t threads[2];

	pthread_create(&threads[0], NULL, one, NULL);
	pthread_create(&threads[1], NULL, other, NULL);
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
}

static void family(const char *self)
{
	int ends[2];
	char byte;

	assert(pipe(ends) == 0);
	if (!fork()) {
		heavy(200);
		if (!fork())
			execl(self, self, "light", (char *)NULL);
		wait(NULL);
		if (!fork())
			orphaned(200);
		_exit(0);
	}
	close(ends[1]);
	assert(read(ends[0], &byte, 1) == 0);
}

enum { BLOCK = 1 << 20, BLOCKS = 150 };

static int pipe_ends[2], socket_ends[2];

static void expect(const char *call, long result, long expected)
{
	if (result == expected)
		return;
	printf("%s gave %ld, not %ld: %s\n", call, result, expected, strerror(errno));
	exit(1);
}

static void fill(unsigned char *block, int number)
{
	for (int i = 0; i < BLOCK; i += 509)
		block[i] = (unsigned char)(i * 7 + number);
}

static void *send_blocks(void *unused)
{
	static unsigned char block[BLOCK];
	struct iovec pieces[] = {{block, 1000}, {block + 1000, 0}, {block + 1000, BLOCK - 1000}};

	for (int i = 0; i < BLOCKS; i++) {
		fill(block, i);
		expect("write",
		       i % 2 ? write(pipe_ends[1], block, BLOCK) : writev(pipe_ends[1], pieces, 3),
		       BLOCK);
		expect("send",
		       i % 2 ? send(socket_ends[1], block, BLOCK, 0)
			     : sendmsg(socket_ends[1],
				       &(struct msghdr){.msg_iov = pieces, .msg_iovlen = 3}, 0),
		       BLOCK);
	}
	return unused;
}

static void *take_blocks(void *unused)
{
	static unsigned char block[BLOCK], expected[BLOCK];

	for (int i = 0; i < BLOCKS; i++) {
		fill(expected, i);
		for (long done = 0; done < BLOCK;)
			done += read(pipe_ends[0], block + done, BLOCK - done);
		expect("the pipe's data", memcmp(block, expected, BLOCK), 0);
		expect("recv", recv(socket_ends[0], block, BLOCK, MSG_WAITALL), BLOCK);
		expect("the socket's data", memcmp(block, expected, BLOCK), 0);
	}
	return unused;
}

static void *read_devices(void *unused)
{
	static char block[BLOCK];
	int zero = open("/dev/zero", O_RDONLY);

	for (long end = milliseconds() + 200; milliseconds() < end;) {
		expect("getrandom", getrandom(block, BLOCK / 16, 0), BLOCK / 16);
		expect("read", read(zero, block, BLOCK), BLOCK);
	}
	return unused;
}

static void *wait_briefly(void *unused)
{
	struct timespec moment = {0, 20000};
	struct epoll_event event;
	int poller = epoll_create1(0);
	sigset_t none;

	sigemptyset(&none);
	for (long end = milliseconds() + 200, i = 0; milliseconds() < end; i++) {
		/* A long run now and then, for a recorder that shares the processor. */
		for (int k = 0; k < (i % 512 ? 20000 : 20000000); k++)
			sink += k;
		expect("epoll_wait", epoll_wait(poller, &event, 1, i % 16 == 0), 0);
		expect("sigtimedwait", sigtimedwait(&none, NULL, &moment) < 0 ? errno : 0, EAGAIN);
		expect("nanosleep", nanosleep(&moment, NULL), 0);
	}
	return unused;
}

static void forbid_perf_events(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	expect("prctl",
	       prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
		       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter}),
	       0);
}

int main(int argc, char **argv)
{
	assert(argc >= 2);
	if (!strcmp(argv[1], "without-perf")) {
		forbid_perf_events();
		execv(argv[2], argv + 2);
		return 1;
	}
	if (!strcmp(argv[1], "threads")) {
		run_together(first, second);
	} else if (!strcmp(argv[1], "family")) {
		family(argv[0]);
	} else if (!strcmp(argv[1], "light")) {
		light(200);
	} else if (!strcmp(argv[1], "endless")) {
		printf("ready\n");
		fflush(stdout);
		while (!poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0))
			heavy(5);
		printf("done\n");
	} else {
		assert(pipe(pipe_ends) == 0 &&
		       socketpair(AF_UNIX, SOCK_STREAM, 0, socket_ends) == 0);
		run_together(send_blocks, take_blocks);
		run_together(read_devices, wait_briefly);
	}
	return 0;
}
