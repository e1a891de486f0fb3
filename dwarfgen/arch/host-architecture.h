/* Names the table of the architecture that is being compiled for. Where this defines nothing, the
 * library is built from packaging/unsupported/. configure and the amalgamation ask here too. */
#ifndef DWARFGEN_ARCH_HOST_ARCHITECTURE_H
#define DWARFGEN_ARCH_HOST_ARCHITECTURE_H

#if defined(__linux__) && defined(__LP64__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#if defined(__x86_64__)
#define HOST_ARCHITECTURE (&architecture_x86_64)
#elif defined(__aarch64__)
#define HOST_ARCHITECTURE (&architecture_aarch64)
#elif defined(__riscv) && defined(__riscv_float_abi_double)
#define HOST_ARCHITECTURE (&architecture_riscv64)
#endif
#endif

#endif
