// The TensorFlow Lite Micro front end, as one translation unit. Noise reduction and gain control
// are left out, since pysv has neither. It has no DCT.
#include "kiss_fft_int16.cc" // First: its header may not precede it.

#include "fft.cc"
#include "fft_util.cc"
#include "filterbank.cc"
#include "filterbank_util.cc"
#include "log_lut.cc"
#include "log_scale.cc"
#include "window.cc"
#include "window_util.cc"

static WindowState window;
static FftState fft;
static FilterbankState bank;
static LogScaleState scale = {1, 6};

extern "C" int setup_mel(int low_hz, int high_hz)
{
    WindowConfig framing = {32, 16};
    FilterbankConfig bands = {40, (float)high_hz, (float)low_hz};
    return WindowPopulateState(&framing, &window, 16000) && FftPopulateState(&fft, window.size) &&
           FilterbankPopulateState(&bands, &bank, 16000, 257);
}

// Takes one hop. The first call only fills half of the frame.
extern "C" uint16_t *run_mel(const int16_t *hop)
{
    size_t used;
    if (!WindowProcessSamples(&window, hop, 256, &used)) {
        return nullptr;
    }
    int shift = 15 - MostSignificantBit32(window.max_abs_output_value);
    FftCompute(&fft, window.output, shift);
    FilterbankConvertFftComplexToEnergy(&bank, fft.output, (int32_t *)fft.output);
    FilterbankAccumulateChannels(&bank, (int32_t *)fft.output);
    return LogScaleApply(&scale, FilterbankSqrt(&bank, shift), 40, 9 - kFilterbankBits / 2);
}
