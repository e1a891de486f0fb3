/** Loads a class that invalidates a compiled method, and pauses while that is on the stack. */
public class Invalidate {
    static class Shape {
        int sides() {
            return 0;
        }
    }

    static class Square extends Shape {
        int sides() {
            return 4;
        }
    }

    static void load(boolean now) throws Exception {
        Probe.caller();
        if (now) {
            Class.forName("Invalidate$Square");
            // The handler that measure() now returns to says nothing of its line.
            Probe.pause();
        }
    }

    static int measure(Shape shape, boolean now) throws Exception {
        load(now);
        return shape.sides();
    }

    public static void main(String[] arguments) throws Exception {
        Shape shape = new Shape();
        for (int i = 0; i <= 12000; i++) {
            measure(shape, i == 12000);
        }
    }
}
