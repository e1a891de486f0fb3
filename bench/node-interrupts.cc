// An addon for bench/node-stacks.py. A byte on the descriptor REQUESTS interrupts JavaScript. The
// thread then writes a byte to ANSWERS, waits for another request, and writes V8's own stack.
#include <node.h>

#include <cstdio>
#include <cstdlib>
#include <semaphore.h>
#include <thread>
#include <unistd.h>

namespace
{

const int requests = atoi(getenv("REQUESTS"));
FILE *const answers = fdopen(atoi(getenv("ANSWERS")), "w");
sem_t answered;

bool await_request()
{
	char byte;

	return read(requests, &byte, 1) == 1;
}

void print_text(v8::Isolate *isolate, v8::Local<v8::String> text)
{
	if (!text.IsEmpty())
		fputs(*v8::String::Utf8Value(isolate, text), answers);
}

// V8 may compute positions in order to answer, so it is asked only after the reader has looked.
void answer(v8::Isolate *isolate, void *)
{
	v8::HandleScope scope(isolate);

	fputs("stopped\n", answers);
	fflush(answers);
	await_request();

	auto stack = v8::StackTrace::CurrentStackTrace(isolate, 100000, v8::StackTrace::kDetailed);

	for (int i = 0; i < stack->GetFrameCount(); i++) {
		auto frame = stack->GetFrame(isolate, i);

		print_text(isolate, frame->GetFunctionName());
		fputc('\t', answers);
		print_text(isolate, frame->GetScriptName());
		fprintf(answers, "\t%d\t%d\n", frame->GetLineNumber(), frame->GetColumn());
	}
	fputs("\n", answers);
	fflush(answers);
	sem_post(&answered);
}

} // namespace

NODE_MODULE_INIT()
{
	v8::Isolate *isolate = v8::Isolate::GetCurrent();

	sem_init(&answered, 0, 0);
	std::thread([isolate] {
		while (await_request()) {
			isolate->RequestInterrupt(answer, nullptr);
			sem_wait(&answered);
		}
	}).detach();
}
