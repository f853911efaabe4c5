#include "base/number.h"

const uint64_t pm_powers_of_ten[20] = {1e0,  1e1,  1e2,	 1e3,  1e4,  1e5,  1e6,	 1e7,  1e8,  1e9,
				       1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19};

const char pm_digit_pairs[201] = "00010203040506070809101112131415161718192021222324"
				 "25262728293031323334353637383940414243444546474849"
				 "50515253545556575859606162636465666768697071727374"
				 "75767778798081828384858687888990919293949596979899";

void pm_buffer_hex_bytes(struct pm_buffer *buffer, struct pm_bytes bytes)
{
	for (size_t i = 0; i < bytes.size; i++)
		pm_buffer_hex(buffer, bytes.data[i], 2, '0');
}
