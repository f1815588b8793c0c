/* A compiler may call these for a struct assignment or a loop, even with no C library. */
#include <stddef.h>
#include <stdint.h>

void *memcpy(void *destination, const void *source, size_t size);
void *memmove(void *destination, const void *source, size_t size);
void *memset(void *destination, int value, size_t size);

void *memcpy(void *destination, const void *source, size_t size)
{
    while (size--) {
        ((char *)destination)[size] = ((const char *)source)[size];
    }
    return destination;
}

void *memmove(void *destination, const void *source, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        size_t index = (uintptr_t)destination < (uintptr_t)source ? i : size - 1 - i;
        ((char *)destination)[index] = ((const char *)source)[index];
    }
    return destination;
}

void *memset(void *destination, int value, size_t size)
{
    while (size--) {
        ((char *)destination)[size] = (char)value;
    }
    return destination;
}
