// Emscripten's C library, where it differs from the engine's.
//
// In a wheel that was built with Emscripten, the host links each `name` to `emscripten_name` if that is here.

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

// A clock is a number there, and `clock` counts microseconds in 32 bits.
int32_t emscripten_clock(void) {
    return clock() / (CLOCKS_PER_SEC / 1000000);
}

static clockid_t clock_numbered(int number) {
    return number == 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

int emscripten_clock_gettime(int number, struct timespec *time) {
    return clock_gettime(clock_numbered(number), time);
}

int emscripten_clock_getres(int number, struct timespec *time) {
    return clock_getres(clock_numbered(number), time);
}

// Its `struct tm` ends before WASI's last field.
enum { TM_SIZE = offsetof(struct tm, __tm_nsec) };

void *emscripten_localtime_r(const time_t *time, void *result) {
    struct tm fields;
    return localtime_r(time, &fields) ? memcpy(result, &fields, TM_SIZE) : NULL;
}

void *emscripten_gmtime_r(const time_t *time, void *result) {
    struct tm fields;
    return gmtime_r(time, &fields) ? memcpy(result, &fields, TM_SIZE) : NULL;
}

time_t emscripten_mktime(void *theirs) {
    struct tm fields = {0};
    time_t time = mktime(memcpy(&fields, theirs, TM_SIZE));
    memcpy(theirs, &fields, TM_SIZE);
    return time;
}

// Its flags are Linux's.
int emscripten_open(const char *path, int theirs, ...) {
    static const int ACCESS[] = {O_RDONLY, O_WRONLY, O_RDWR, 0};
    static const int FLAGS[][2] = {
        {0100, O_CREAT},   {0200, O_EXCL},         {01000, O_TRUNC},
        {02000, O_APPEND}, {0200000, O_DIRECTORY}, {0400000, O_NOFOLLOW},
    };
    int flags = ACCESS[theirs & 3];
    for (size_t i = 0; i < sizeof FLAGS / sizeof *FLAGS; i++)
        flags |= theirs & FLAGS[i][0] ? FLAGS[i][1] : 0;
    va_list rest;
    va_start(rest, theirs);
    int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
    va_end(rest);
    return open(path, flags, mode);
}

struct their_stat {
    uint32_t device, mode, links, user, group, special_device;
    int64_t size;
    int32_t block_size, blocks;
    struct timespec accessed, modified, changed;
    uint64_t inode;
};

static int convert_stat(int failed, const struct stat *ours, struct their_stat *theirs) {
    if (!failed)
        *theirs = (struct their_stat){
            .device = ours->st_dev, .mode = ours->st_mode, .links = ours->st_nlink, .user = ours->st_uid,
            .group = ours->st_gid, .size = ours->st_size, .block_size = 4096, .blocks = (ours->st_size + 511) / 512,
            .accessed = ours->st_atim, .modified = ours->st_mtim, .changed = ours->st_ctim, .inode = ours->st_ino,
        };
    return failed;
}

int emscripten_stat(const char *path, struct their_stat *theirs) {
    struct stat ours;
    return convert_stat(stat(path, &ours), &ours, theirs);
}

int emscripten_lstat(const char *path, struct their_stat *theirs) {
    struct stat ours;
    return convert_stat(lstat(path, &ours), &ours, theirs);
}

int emscripten_fstat(int descriptor, struct their_stat *theirs) {
    struct stat ours;
    return convert_stat(fstat(descriptor, &ours), &ours, theirs);
}

void *emscripten_readdir(DIR *folder) {
    static struct {
        uint64_t inode;
        int64_t offset;
        uint16_t length;
        uint8_t type;
        char name[256];
    } theirs;
    struct dirent *ours = readdir(folder);
    if (!ours)
        return NULL;
    theirs.inode = ours->d_ino;
    theirs.type = ours->d_type == DT_DIR ? 4 : ours->d_type == DT_REG ? 8 : ours->d_type == DT_LNK ? 10 : 0;
    strlcpy(theirs.name, ours->d_name, sizeof theirs.name);
    return &theirs;
}

// clang calls these only when it compiles for Emscripten.
#define PRINT_TO(name, Target, print)                      \
    int name(Target target, const char *format, ...) {     \
        va_list rest;                                      \
        va_start(rest, format);                            \
        int length = print(target, format, rest);          \
        va_end(rest);                                      \
        return length;                                     \
    }
PRINT_TO(emscripten_fiprintf, FILE *, vfprintf)
PRINT_TO(emscripten___small_fprintf, FILE *, vfprintf)
PRINT_TO(emscripten_siprintf, char *, vsprintf)
PRINT_TO(emscripten___small_sprintf, char *, vsprintf)

// The numbers are those of musl's FP_NAN, FP_INFINITE, FP_NORMAL, FP_SUBNORMAL and FP_ZERO.
#define CLASSIFY(name, Number) \
    int name(Number number) { return __builtin_fpclassify(0, 1, 4, 3, 2, number); }
CLASSIFY(emscripten___fpclassifyf, float)
CLASSIFY(emscripten___fpclassify, double)
CLASSIFY(emscripten___fpclassifyl, long double)

int emscripten___signbitl(long double number) {
    return __builtin_signbit(number) != 0;
}

void emscripten_emscripten_errn(const char *text, size_t length) {
    fprintf(stderr, "%.*s\n", (int)length, text);
}
