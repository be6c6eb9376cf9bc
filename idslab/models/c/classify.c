/* Classify the float32 rows in the file "rows". Print each class code, then the seconds taken. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "ids_model.h"

int main(int argc, char **argv) {
    size_t n = argc > 1 ? (size_t)atol(argv[1]) : 0;
    float *rows = malloc(n * IDS_FEATURES * sizeof(float));
    int *codes = malloc(n * sizeof(int));
    FILE *file = fopen("rows", "rb");
    if (!rows || !codes || !file) return 1;
    if (fread(rows, IDS_FEATURES * sizeof(float), n, file) != n) return 1;

    clock_t start = clock();
    for (size_t i = 0; i < n; i++) codes[i] = ids_predict(rows + i * IDS_FEATURES);
    double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;

    for (size_t i = 0; i < n; i++) printf("%d\n", codes[i]);
    printf("%.9f\n", seconds);
    return 0;
}
