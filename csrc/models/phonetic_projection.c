#include "phonetic_projection.h"

#include "../base/bytes.h"
#include "../base/compiler.h"
#include "../base/vector.h"

#define INPUT_WIDTH (PYSV_PHONETIC_SPAN * PYSV_TEMPLATE_WIDTH)

PYSV_COLD
void pysv_project_phonetic(const int8_t *projection, const int8_t *rows, size_t count,
                           pysv_phonetic_template_t *phonetic)
{
    int32_t sums[PYSV_PHONETIC_WIDTH];
    pysv_zero(phonetic, sizeof *phonetic);
    for (size_t row = 0; row < count / PYSV_PHONETIC_SPAN; row++) {
        pysv_compute_dots(rows + row * INPUT_WIDTH, projection, PYSV_PHONETIC_WIDTH, INPUT_WIDTH,
                          sums);
        pysv_template_normalize_row(sums, PYSV_PHONETIC_WIDTH, phonetic->rows[row]);
    }
}
