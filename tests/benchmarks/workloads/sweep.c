/* Counts the balanced strings of brackets of one length, by trying each in turn on one thread.
   Prints the count and the seconds. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static int balanced(const char *w, int n) {
    int depth = 0;
    for (int i = 0; i < n; i++)
        if ((depth += w[i] == '(' ? 1 : -1) < 0) return 0;
    return depth == 0;
}

int main(int argc, char **argv) {
    int n = argc == 2 ? atoi(argv[1]) : 24;
    char w[64];
    for (int i = 0; i < n; i++) w[i] = '(';
    long count = 0;
    clock_t began = clock();
    for (;;) {
        count += balanced(w, n);
        int i = n - 1;
        while (i >= 0 && w[i] == ')') w[i--] = '(';
        if (i < 0) break;
        w[i] = ')';
    }
    printf("%ld %.4f\n", count, (double)(clock() - began) / CLOCKS_PER_SEC);
}
