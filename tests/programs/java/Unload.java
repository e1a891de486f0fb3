import java.lang.invoke.MethodHandles;
import java.util.function.LongSupplier;

/** Prints the names of a method's interpreted and compiled code, before and after an unload. */
public class Unload {
    public static class Guest implements LongSupplier {
        public long getAsLong() {
            return Probe.caller();
        }
    }

    static Class<?> define(byte[] bytes) throws Exception {
        return MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass();
    }

    static long[] run(byte[] bytes) throws Exception {
        LongSupplier guest = (LongSupplier) define(bytes).getConstructor().newInstance();
        long interpreted = guest.getAsLong();
        long compiled = interpreted;
        while (compiled == interpreted) {
            compiled = guest.getAsLong();
        }
        return new long[] {interpreted, compiled};
    }

    public static void main(String[] arguments) throws Exception {
        byte[] bytes = Unload.class.getResourceAsStream("Unload$Guest.class").readAllBytes();
        long[] addresses = run(bytes);
        String[] names = {Probe.nameAt(addresses[0]), Probe.nameAt(addresses[1])};
        for (int i = 0; i < 2; i++) {
            for (int round = 0; round < 200 && names[i].equals(Probe.nameAt(addresses[i])); round++) {
                System.gc();
                for (int more = 0; more < 500; more++) {
                    define(bytes);
                }
            }
            System.out.println(names[i] + "\t" + Probe.nameAt(addresses[i]));
        }
    }
}
