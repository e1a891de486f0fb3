import java.nio.charset.StandardCharsets;
import java.util.function.IntSupplier;

/** Steps through one class after another, each in the memory that the one before has left. */
public class Turns {
    public static class Turn0 implements IntSupplier {
        public int getAsInt() {
            return 1;
        }
    }

    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    static void take(String template, int turn, int rounds) throws Exception {
        byte[] bytes = template.replace("Turn0", "Turn" + turn).getBytes(StandardCharsets.ISO_8859_1);
        IntSupplier task = (IntSupplier) new Loader().define(bytes).getConstructor().newInstance();
        for (int i = 0; i < rounds; i++) {
            task.getAsInt();
        }
        Steps.trace(true);
        task.getAsInt();
        Steps.trace(false);
        System.out.println("end of turn");
    }

    public static void main(String[] arguments) throws Exception {
        System.load(arguments[0]);
        byte[] bytes = Turns.class.getResourceAsStream("Turns$Turn0.class").readAllBytes();
        for (int turn = 1; turn <= 9; turn++) {
            take(new String(bytes, StandardCharsets.ISO_8859_1), turn, Integer.parseInt(arguments[1]));
            System.gc();
            System.gc();
        }
    }
}
