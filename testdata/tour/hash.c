/* Mixes a counter into a 32-bit hash, as MurmurHash3 mixes its input. */
#include <stdint.h>
#include <stdio.h>

int main(void) {
    uint32_t hash = 0;
    for (uint32_t count = 0; count < 5000; count++) {
        uint32_t word = count * 0xcc9e2d51;
        word = word << 15 | word >> 17;
        hash ^= word * 0x1b873593;
        hash = hash << 13 | hash >> 19;
        hash = hash * 5 + 0xe6546b64;
    }
    printf("%08x\n", hash);
    return 0;
}
