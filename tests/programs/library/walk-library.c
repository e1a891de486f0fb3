/* Built with two values of FRAME_SIZE, this gives libraries that differ in one unwind rule only. */
#ifndef FRAME_SIZE
#define FRAME_SIZE 200
#endif

void call_back(void (*callback)(void));

void call_back(void (*callback)(void))
{
	volatile char room[FRAME_SIZE];

	room[0] = 0;
	callback();
	room[FRAME_SIZE - 1] = room[0];
}
