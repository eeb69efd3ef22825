// The parts of a C library that compiled packages use and the engine's lacks.

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// LLVM turns setjmp and longjmp into an exception and calls of these three.
struct jump_buffer {
    void *frame;
    uint32_t label;
    struct {
        struct jump_buffer *buffer;
        int value;
    } thrown;
};
enum { LONGJMP_TAG = 1 };

void __wasm_setjmp(struct jump_buffer *buffer, uint32_t label, void *frame) {
    buffer->frame = frame;
    buffer->label = label;
}

uint32_t __wasm_setjmp_test(struct jump_buffer *buffer, void *frame) {
    return buffer->frame == frame ? buffer->label : 0;
}

void __wasm_longjmp(struct jump_buffer *buffer, int value) {
    buffer->thrown.buffer = buffer;
    buffer->thrown.value = value ? value : 1;
    __builtin_wasm_throw(LONGJMP_TAG, &buffer->thrown);
}

// Only new memory can be mapped. Callers read a file when mapping it fails.
void *mmap(void *at, size_t length, int protection, int flags, int descriptor, off_t offset) {
    enum { PAGE = 1 << 16 };
    if (!(flags & MAP_ANONYMOUS) || flags & MAP_FIXED) {
        errno = ENODEV;
        return MAP_FAILED;
    }
    void *memory = NULL;
    if ((errno = posix_memalign(&memory, PAGE, length)))
        return MAP_FAILED;
    return memset(memory, 0, length);
}

int munmap(void *memory, size_t length) {
    free(memory);
    return 0;
}

long copy_file_range(int from, void *from_offset, int to, void *to_offset, unsigned long length, unsigned flags) {
    errno = ENOSYS;
    return -1;
}

// Nothing forks.
int pthread_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    return 0;
}

void *__dso_handle;
