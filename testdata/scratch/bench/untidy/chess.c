#define SIZE 24
#include "twin.h"
#include <stdlib.h>

enum { DEPTH = 4, EDGE = 99, PAWN = 1, QUEEN = 5, KING = 6 };
static const char START[] = "rnbqkbnr/pppppppp/8/8/8/8/uuuuuuuu/xvwyzwvx", LETTERS[] = "kqrbnp.uvwxyz";
static const int STEPS[] = {-21, -19, -12, -8, 8, 12, 19, 21, -11, -9, 9, 11, -10, -1, 1, 10};
static const struct { int value, first, count; bool slides; } PIECES[] = {
    {0}, {100, 0, 0, false}, {310, 0, 8, false}, {325, 8, 4, true}, {500, 12, 4, true},
    {900, 8, 8, true}, {20000, 8, 8, false}};

typedef struct { uint8_t from, to; } Move;
typedef struct { Move moves[256]; int count; } Moves;
static int board[121], centre[121], side, score, nodes, played;
static Move best;

static void set_up(void) {
    for (int sq = 0; sq < 120; sq++) {
        board[sq + 1] = EDGE;
        centre[sq + 1] = 28 - 2 * (abs(sq % 10 * 2 - 9) + abs(sq / 10 * 2 - 11));
    }
    int sq = 22;
    for (const char *p = START; *p; p++) {
        if (*p == '/') sq += 2;
        else if (*p < '9') for (int n = *p - '0'; n; n--) board[sq++] = 0;
        else board[sq++] = strchr(LETTERS, *p) - LETTERS - 6;
    }
    side = 1, score = played = 0;
}

static inline void add(Moves *list, int from, int to) {
    int at = list->count++;
    if (board[to]) memmove(list->moves + 1, list->moves, at * sizeof(Move)), at = 0;
    list->moves[at] = (Move){from, to};
}

static inline bool enemy(int sq) { return board[sq] != EDGE && board[sq] * side < 0; }

static void generate(Moves *list) {
    list->count = 0;
    for (int sq = 22; sq < 100; sq++) {
        int piece = board[sq] * side;
        if (piece <= 0 || board[sq] == EDGE) continue;
        if (piece == PAWN) {
            int to = sq - 10 * side;
            if (!board[to]) {
                add(list, sq, to);
                if ((sq - 1) / 10 == (side > 0 ? 8 : 3) && !board[to - 10 * side]) add(list, sq, to - 10 * side);
            }
            if (enemy(to - 1)) add(list, sq, to - 1);
            if (enemy(to + 1)) add(list, sq, to + 1);
            continue;
        }
        for (int d = 0; d < PIECES[piece].count; d++) {
            int step = STEPS[PIECES[piece].first + d];
            for (int to = sq + step; board[to] != EDGE && board[to] * side <= 0; to += step) {
                add(list, sq, to);
                if (!PIECES[piece].slides || board[to]) break;
            }
        }
    }
}

static inline void make(Move m) {
    int piece = board[m.from], target = board[m.to];
    if (abs(piece) < KING) score += side * (centre[m.to] - centre[m.from]);
    if (target) score += side * (PIECES[abs(target)].value + centre[m.to]);
    if (abs(piece) == PAWN && (m.to < 30 || m.to > 91)) piece = QUEEN * side, score += 800 * side;
    board[m.to] = piece, board[m.from] = 0, side = -side;
}

static int search(int depth, int alpha, int beta) {
    nodes++;
    if (depth == 0 || abs(score) > 10000) return score * side - depth;
    Moves list;
    generate(&list);
    for (int i = 0; i < list.count && alpha < beta; i++) {
        Move m = list.moves[i];
        int piece = board[m.from], target = board[m.to], before = score;
        make(m);
        int value = -search(depth - 1, -beta, -alpha);
        board[m.from] = piece, board[m.to] = target, score = before, side = -side;
        if (value > alpha) {
            alpha = value;
            if (depth == DEPTH) best = m;
        }
    }
    return alpha;
}

static void run(int size) {
    set_up();
    for (int turn = 0; turn < size; turn++) {
        nodes = 0, best = (Move){0, 0};
        int value = search(DEPTH, -99999, 99999);
        mix(nodes + abs(value));
        if (best.from) make(best), played++;
        mix(best.from * 100 + best.to);
        if (abs(score) > 10000 || played > 59) set_up();
    }
}
