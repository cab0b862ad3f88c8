#define SIZE 7000
#include "twin.h"

enum { WAYPOINTS = 8, MOST_TOWERS = 30, MOST = 1024 };
enum tower_type { ARCHER, CANNON, FROST };
static const int PATH[WAYPOINTS][2] = {{-240, 140}, {170, 140}, {170, 50},   {-170, 50},
                                       {-170, -40}, {170, -40}, {170, -130}, {-240, -130}};
static const struct { int cost, range, damage, reload; } TOWERS[] = {{40, 110, 3, 12}, {70, 90, 6, 35}, {55, 80, 1, 20}};
static const struct breed { int health; double speed; int reward; } NORMAL = {14, 1.2, 3}, FAST = {8, 2.1, 3}, TANK = {45, 0.7, 8};
static const char *const WAVES[] = {"nnnnnnfn", "nfnfnfff", "ntnntnnf", "ffffftff", "ttnttnft"};

static struct enemy { int id, goal, slowed; double x, y, health, walked; const struct breed *breed; } enemies[MOST];
static struct tower { enum tower_type type; int x, y, wait, level; } towers[MOST_TOWERS];
static struct shot { enum tower_type type; double x, y; int target, damage; } shots[MOST];
static int enemy_count, tower_count, shot_count, money, lives, wave, frame, made;

static inline double distance(double x, double y, const struct enemy *e) {
    return sqrt((e->x - x) * (e->x - x) + (e->y - y) * (e->y - y));
}

static void spawn(char letter) {
    const struct breed *breed = letter == 'n' ? &NORMAL : letter == 'f' ? &FAST : &TANK;
    enemies[enemy_count++] = (struct enemy){++made, 1, 0, PATH[0][0], PATH[0][1], breed->health * (1 + wave * 0.75), 0, breed};
}

static void march(void) {
    int kept = 0;
    for (int i = 0; i < enemy_count; i++) {
        struct enemy e = enemies[i];
        if (e.health <= 0) {
            money += e.breed->reward;
        } else if (e.goal == WAYPOINTS) {
            lives--;
        } else {
            double speed = e.breed->speed;
            if (e.slowed) speed /= 2, e.slowed--;
            double dx = PATH[e.goal][0] - e.x, dy = PATH[e.goal][1] - e.y, d = sqrt(dx * dx + dy * dy);
            if (d < speed) e.goal++;
            else e.x += dx / d * speed, e.y += dy / d * speed, e.walked += speed;
            enemies[kept++] = e;
        }
    }
    enemy_count = kept;
}

static void fire(struct tower *t) {
    if (t->wait > 0) {
        t->wait--;
        return;
    }
    int target = 0;
    double best = 0;
    for (struct enemy *e = enemies; e < enemies + enemy_count; e++) {
        double d = distance(t->x, t->y, e);
        if (d >= TOWERS[t->type].range) continue;
        double score = t->type == ARCHER ? e->walked : t->type == CANNON ? e->health : -d;
        if (!target || score > best) best = score, target = e->id;
    }
    if (!target) return;
    t->wait = TOWERS[t->type].reload;
    shots[shot_count++] = (struct shot){t->type, t->x, t->y, target, TOWERS[t->type].damage * t->level};
}

/* Returns whether the shot is still in the air. */
static bool fly(struct shot *s) {
    struct enemy *e = enemies, *end = enemies + enemy_count;
    while (e < end && e->id != s->target) e++;
    if (e == end) return false;
    double d = distance(s->x, s->y, e);
    if (d > 8) {
        s->x += (e->x - s->x) / d * 7, s->y += (e->y - s->y) / d * 7;
        return true;
    }
    if (s->type == FROST) e->slowed = 45;
    if (s->type != CANNON) e->health -= s->damage;
    else
        for (e = enemies; e < end; e++)
            if (distance(s->x, s->y, e) < 30) e->health -= s->damage;
    return false;
}

static void shop(void) {
    if (tower_count < MOST_TOWERS) {
        int type = random_below(3);
        if (money < TOWERS[type].cost) return;
        money -= TOWERS[type].cost;
        int x = random_below(400) - 200, y = 95 - random_below(3) * 90;
        towers[tower_count++] = (struct tower){type, x, y, 0, 1};
    } else {
        struct tower *t = &towers[random_below(MOST_TOWERS)];
        if (money > t->level * 60) money -= t->level++ * 60;
    }
}

static void new_game(void) { enemy_count = tower_count = shot_count = wave = frame = 0, money = 300, lives = 20; }

static void run(int size) {
    const char *queue = WAVES[0];
    new_game();
    while (size--) {
        if (frame % 20 == 0) shop();
        if (frame % 480 == 0) queue = WAVES[wave++ % 5];
        if (frame % 12 == 0) spawn(queue[frame / 12 % 8]);
        march();
        for (int n = 0; n < tower_count; n++) fire(&towers[n]);
        int kept = 0;
        for (int n = 0; n < shot_count; n++)
            if (fly(&shots[n])) shots[kept++] = shots[n];
        shot_count = kept;
        frame++;
        if (lives < 1) new_game();

        int total = 0;
        for (struct enemy *e = enemies; e < enemies + enemy_count; e++)
            if (e->health > 0) total += (int)(e->health + e->walked);
        mix(total + money + lives + 5 * shot_count);
    }
}
