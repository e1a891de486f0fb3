/* Types of the program that hosts compiled.c's code. */
namespace host
{
class Box
{
public:
	int width, height;
};
} // namespace host

extern "C" {
host::Box host_box = {3, 4};
}
