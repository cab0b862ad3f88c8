#define SIZE 1600
#include "twin.h"

enum { COLUMNS = 200, ROWS = 24, ENEMIES = 40 };
enum tile { OUTSIDE, AIR, GROUND, PLATFORM, COIN, SPIKE, SLOPE };
enum kind { HOPPER, GUARD, WALKER, PLAYER };
enum key { RIGHT = 1, LEFT = 2, UP = 4, RUN = 8 };
static const int KEYS[] = {RIGHT, RIGHT, RIGHT | UP, RIGHT | UP, LEFT, LEFT | UP, 0, RIGHT | RUN};

struct actor {
    enum kind kind;
    double x, y, sx, sy;
    int width, height, falling, facing;
};
static uint8_t grid[COLUMNS * ROWS];
static int coins, hurt;

static inline int index_at(double x, double y) { return (int)floor(y / 32) + (int)floor(x / 32) * ROWS; }
static inline int cell(int index) { return index >= 0 && index < COLUMNS * ROWS ? grid[index] : OUTSIDE; }
static inline int tile_at(double x, double y) { return y < ROWS * 32 ? cell(index_at(x, y)) : OUTSIDE; }
static inline bool has_shape(int tile) { return tile == GROUND || tile == PLATFORM || tile == SLOPE; }
static inline double within_tile(double at) { return at - floor(at / 32) * 32; }

static inline bool fix_point(struct actor *a, double x, double y, bool feet, double dx, double dy) {
    int tile = tile_at(x, y);
    if (!has_shape(tile)) return false;
    double mod_x = within_tile(x), mod_y = within_tile(y);
    if (tile == SLOPE) {
        if (feet && mod_y < mod_x) a->y += mod_x - mod_y, a->falling = 0;
        return false;
    }
    if (tile == PLATFORM && (!feet || mod_y - dy < 32)) return false;
    if (dy < 0) a->y += 32 - mod_y;
    if (dx < 0) a->x += 32 - mod_x;
    if (dy > 0) a->y += -0.01 - mod_y;
    if (dx > 0) a->x += -0.01 - mod_x;
    return true;
}

static bool fix(struct actor *a, double dx, double dy) {
    bool solid = false;
    for (int level = -1; level <= 1; level++)
        for (int side = -1; side <= 1; side += 2)
            solid |= fix_point(a, a->x + side * a->width, a->y + level * a->height, level < 0, dx, dy);
    return solid;
}

static void move(struct actor *a) {
    a->x += a->sx;
    if (fix(a, a->sx, 0)) a->sx = 0, a->facing = -a->facing;
    a->sy -= 1.5;
    if (a->sy < -20) a->sy = -20;
    a->y += a->sy;
    a->falling++;
    if (fix(a, 0, a->sy)) {
        if (a->sy < 0) a->falling = 0;
        a->sy = 0;
    }
}

static void control(struct actor *a, int keys) {
    int direction = !!(keys & RIGHT) - !!(keys & LEFT);
    a->sx = a->sx * 0.8 + direction * (1.2 + !!(keys & RUN));
    if (keys & UP && a->falling < 3) a->sy = 17;
    move(a);
    int tile = tile_at(a->x, a->y);
    if (tile == COIN) grid[index_at(a->x, a->y)] = AIR, coins++;
    else if (tile == SPIKE) hurt++, a->sy = 12;
    if (a->x > 6200 || a->y < 0) a->x = 80, a->y = 400;
}

static void think(struct actor *a, const struct actor *player) {
    if (a->kind == HOPPER && a->falling == 0) {
        a->sy = 13;
        if (fabs(player->x - a->x) < 200) a->facing = player->x < a->x ? -1 : 1;
    }
    if (a->kind == GUARD && a->falling == 0 && !has_shape(tile_at(a->x + a->facing * 14, a->y - a->height - 8)))
        a->facing = -a->facing;
    a->sx = a->sx * 0.7 + a->facing * 0.6;
    move(a);
    if (fabs(player->x - a->x) < 20 && fabs(player->y - a->y) < 26) hurt++;
}

static void generate(void) {
    for (int column = 0, ground = 3; column < COLUMNS; column++) {
        int r = random_below(10);
        if (r == 0 && ground < 8) ground++;
        if (r == 1 && ground > 2) ground--;
        for (int row = 0; row < ROWS; row++) {
            enum tile tile = AIR;
            if (column == 0 || column == COLUMNS - 1) tile = GROUND;
            else if (row == ground - 1 && r == 0) tile = SLOPE;
            else if (row < ground) tile = GROUND;
            else if (row == ground && r == 2) tile = SPIKE;
            else if (row == ground + 2 && column % 9 < 4) tile = PLATFORM;
            else if (row == ground + 3 && column % 3 == 0) tile = COIN;
            grid[column * ROWS + row] = tile;
        }
    }
}

static void run(int size) {
    struct actor player = {PLAYER, 80, 400, 0, 0, 8, 16, 9, 1}, enemies[ENEMIES];
    generate();
    for (int n = 1; n <= ENEMIES; n++) enemies[n - 1] = (struct actor){n % 3, 150 + n * 150, 400, 0, 0, 10, 12, 9, 1};
    double camera = 0;
    for (int frame = 0, keys = 0; frame < size; frame++) {
        if (frame % 15 == 0) keys = KEYS[random_below(8)];
        control(&player, keys);
        uint64_t trail = 0;
        for (struct actor *a = enemies; a < enemies + ENEMIES; a++) {
            think(a, &player);
            trail += (uint64_t)round(fabs(a->x) + fabs(a->y));
        }
        camera += (player.x - camera) / 4;
        if (camera < 240) camera = 240;
        int stamps = 0, first = (int)((camera - 240) / 32);
        for (int column = first; column < first + 16; column++)
            for (int row = 0; row < 13; row++)
                if (cell(column * ROWS + row) > AIR) stamps += cell(column * ROWS + row);
        mix(stamps + coins + hurt);
        mix(trail);
    }
}
