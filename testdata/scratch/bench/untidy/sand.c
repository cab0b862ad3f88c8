#define SIZE 600
#include "twin.h"

enum { W = 96, H = 72, CELLS = W * H };
enum material { OUTSIDE, AIR, STONE, SAND, WATER, OIL, WOOD, FIRE, SMOKE };
enum state { GAS, SOLID, POWDER, LIQUID, BURNING, RISING };
static const struct { enum state state; int density; bool burns; } MATERIALS[] = {
    {0}, {GAS, 1, false}, {SOLID, 9, false}, {POWDER, 5, false}, {LIQUID, 3, false},
    {LIQUID, 2, true}, {SOLID, 9, true}, {BURNING, 1, false}, {RISING, 0, false}};
static uint8_t grid[CELLS];
static int moved[CELLS], frame;

static inline int at(int i) { return i >= 0 && i < CELLS ? grid[i] : OUTSIDE; }

static inline bool move(int i, int to) {
    int cell = grid[i], other = at(to);
    if (other == OUTSIDE) return grid[i] = AIR, true;
    if (cell == SMOKE ? other != AIR : MATERIALS[other].density >= MATERIALS[cell].density) return false;
    grid[to] = cell, grid[i] = other, moved[to] = frame;
    return true;
}

static inline void ignite(int i, int to) {
    if (MATERIALS[at(to)].burns) grid[to] = FIRE, moved[to] = frame;
    else if (at(to) == WATER) grid[i] = SMOKE;
}

static inline void update(int i) {
    enum state state = MATERIALS[grid[i]].state;
    if (state == SOLID) return;
    int r = random_below(2 * 3 * 11 * 29), d = r % 2 * 2 - 1;
    if (state == BURNING) {
        if (r % 3 == 0) ignite(i, i + d), ignite(i, i - W), ignite(i, i + W);
        if (r % 11 == 0) grid[i] = SMOKE;
    } else if (state == RISING) {
        if (r % 29 == 0) grid[i] = AIR;
        else if (!move(i, i + W + d)) move(i, i + d);
    } else if (!move(i, i - W) && !move(i, i + d - W) && !move(i, i - d - W) && state == LIQUID) {
        if (!move(i, i + d)) move(i, i - d);
    }
}

static void bucket(int material, int start) {
    int old = grid[start], todo[2048] = {start}, count = 1;
    if (old == material || old == STONE) return;
    for (int filled = 0; count && filled < 400;) {
        int i = todo[--count];
        if (at(i) != old) continue;
        grid[i] = material, filled++;
        todo[count++] = i + 1, todo[count++] = i - 1, todo[count++] = i + W, todo[count++] = i - W;
    }
}

static void reset(void) {
    for (int i = 0; i < CELLS; i++) {
        moved[i] = -1;
        if (i % W == 0 || i % W == W - 1 || (i < W && i % 24 > 1)) grid[i] = STONE;
        else if (i % (W * 14) < W && i % 31 < 17) grid[i] = i % 62 < 31 ? STONE : WOOD;
        else grid[i] = AIR;
    }
}

static void run(int size) {
    for (frame = 0; frame < size; frame++) {
        if (frame % 600 == 0) reset();
        int phase = frame % 70, brush = phase < 25 ? SAND : phase < 45 ? WATER : phase < 62 ? OIL : FIRE;
        int first = W * (H - 2) + 1 + random_below(W - 6);
        for (int i = first; i < first + 4; i++)
            if (grid[i] == AIR) grid[i] = brush;
        if (frame % 25 == 24) bucket(brush, random_below(CELLS));
        for (int i = 0; i < CELLS; i++)
            if (grid[i] > AIR && moved[i] != frame) update(i);
        int strokes = 0;
        for (int i = 0, last = OUTSIDE; i < CELLS; i++)
            if (grid[i] != last) last = grid[i], strokes += (i + 1) * last;
        mix(strokes);
    }
}
