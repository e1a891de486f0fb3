import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/**
 * Warms up many kinds of call, and then makes them one instruction at a time. The test reads this
 * file: a method's callers must be at lines that name it.
 */
public class Steps {
    interface Shape {
        int sides();
    }

    static class Line implements Shape { public int sides() { return 1; } }
    static class Angle extends Line { public int sides() { return 2; } }
    static class Triangle extends Line { public int sides() { return 3; } }
    static class Square extends Line { public int sides() { return 4; } }

    static class Failure extends RuntimeException {
        public Throwable fillInStackTrace() { return this; }
    }

    static final Line[] SHAPES = {new Line(), new Angle(), new Triangle(), new Square()};
    static final Failure FAILURE = new Failure();
    static MethodHandle handle;
    static String text = "a needle in hay", part = "dle";
    static Object[] objects = new Object[40];
    static byte[] bytes = new byte[300];

    static native void trace(boolean on);

    static int wide(long a, long b, long c, long d, long e, long f, long g, double h, int i) {
        return leaf(i) + (int) (a + b + c + d + e + f + g + h);
    }

    static int leaf(int value) {
        return value + 1;
    }

    static synchronized int locked(int value) {
        return wide(1, 2, 3, 4, 5, 6, 7, 8, value);
    }

    static int dispatch() {
        int sum = 0;
        for (Line line : SHAPES) {
            sum += line.sides();
            sum += ((Shape) (Object) line).sides();
        }
        return sum;
    }

    static void fail() {
        throw FAILURE;
    }

    static void pass() {
        fail();
    }

    static int recover() {
        try {
            pass();
        } catch (Failure failure) {
            return 1;
        }
        return 0;
    }

    static int copy(int value) {
        System.arraycopy(bytes, 0, bytes, 7, 200 + value % 8);
        System.arraycopy(objects, 0, objects, 1, 30);
        objects[0] = new int[3];
        return (int) Math.log(value + 2.0);
    }

    static int search() {
        return text.indexOf(part);
    }

    static int surprise(int value) {
        return value < 0 ? leaf(value) : 2;
    }

    static int round(int value, int rare) throws Throwable {
        int sum = locked(value);
        sum += dispatch();
        sum += recover();
        sum += copy(value);
        sum += search();
        sum += (int) handle.invokeExact(value);
        return sum + surprise(rare);
    }

    public static void main(String[] arguments) throws Throwable {
        handle = MethodHandles.lookup()
            .findStatic(Steps.class, "leaf", MethodType.methodType(int.class, int.class));
        for (int i = 0; arguments[0].equals("forever"); i++) {
            round(i & 0xffff, 0);
            if (i == 2000) {
                System.out.println("ready");
            }
        }
        System.load(arguments[0]);
        for (int i = Integer.parseInt(arguments[1]); i >= 0; i--) {
            round(i, 0);
        }
        trace(true);
        round(1, 0);
        round(1, -1); // It deoptimizes.
        trace(false);
    }
}
