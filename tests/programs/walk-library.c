/* Built with two values of FRAME_SIZE, this gives libraries that differ in one unwind rule only. */
void call_back(void (*callback)(void));

void call_back(void (*callback)(void))
{
	volatile char room[FRAME_SIZE];

	room[0] = 0;
	callback();
	room[FRAME_SIZE - 1] = room[0];
}
