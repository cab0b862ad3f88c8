#define SIZE 40
#include "twin.h"

/* data */
static const char *const WORDS[] = {
    "the", "the", "the", "a", "and", "and", "of", "to", "in", "cat", "dog", "wizard", "castle",
    "forest", "dragon", "river", "went", "saw", "found", "took", "said", "little", "old", "dark",
    "golden", "quickly", "never", "again", "under", "over", "with", "was",
};
static const char ALPHABET[] =
    "abcdefghijklmnopqrstuvwxyz .,";
static const char SYMBOLS[] =
    "abcdefghijklmnopqrstuvwxyz!$%&*?";
/* end of data */

enum { LETTERS = sizeof ALPHABET - 1, LIMIT = 600, TEXT = 8192 };

static int position(const char *text, char c) { return strchr(text, c) - text; }

/* Codes count from 1. The dictionary is a trie. */
static int compress(const char *text, int length, char *out) {
    static uint16_t next[LIMIT + 1][LETTERS];
    memset(next, 0, sizeof next);
    int entries = LETTERS, written = 0, phrase = position(ALPHABET, text[0]) + 1;
    for (int i = 1; i <= length; i++) {
        int c = i < length ? position(ALPHABET, text[i]) : 0;
        if (i < length && next[phrase][c]) {
            phrase = next[phrase][c];
            continue;
        }
        mix(phrase);
        out[written++] = SYMBOLS[phrase / 32];
        out[written++] = SYMBOLS[phrase % 32];
        if (entries < LIMIT) next[phrase][c] = ++entries;
        phrase = c + 1;
    }
    return written;
}

/* An entry is a part of the alphabet, or of the text that is already expanded. */
static int expand(const char *packed, int length, char *out) {
    struct entry { const char *start; int length; } table[LIMIT + 1], phrase = {0};
    int entries = 0, written = 0;
    while (entries < LETTERS) table[entries + 1] = (struct entry){ALPHABET + entries, 1}, entries++;
    for (int i = 0; i < length; i += 2) {
        if (i > 0 && entries < LIMIT) table[++entries] = (struct entry){phrase.start, phrase.length + 1};
        struct entry entry = table[position(SYMBOLS, packed[i]) * 32 + position(SYMBOLS, packed[i + 1])];
        phrase = (struct entry){out + written, entry.length};
        for (int k = 0; k < entry.length; k++) out[written++] = entry.start[k];
    }
    return written;
}

static void run(int size) {
    static char story[TEXT], packed[2 * TEXT], result[TEXT];
    while (size--) {
        char *end = story;
        for (int n = 0; n < 500; n++) {
            end = stpcpy(end, WORDS[random_below(sizeof WORDS / sizeof *WORDS)]);
            int mark = random_below(12);
            if (mark < 2) *end++ = ".,"[mark];
            *end++ = ' ';
        }
        int length = end - story, packed_length = compress(story, length, packed);
        int expanded = expand(packed, packed_length, result);
        bool same = expanded == length && !memcmp(story, result, length);
        char line[32];
        mix(expanded + sprintf(line, "%d%%%s", (int)round(packed_length * 100.0 / length), same ? " ok" : ""));
    }
}
