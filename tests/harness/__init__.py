"""What the tests share: finding tools, building programs and driving debuggers."""
