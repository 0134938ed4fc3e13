/* The proleptic Gregorian calendar. Days are counted from 1970-01-01, and may be negative. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    SECONDS_PER_DAY = 86400
};

struct calendar_date {
    int year;
    int month; /* From 1. */
    int day;   /* From 1. */
};

int calendar_month_length(int year, int month);
bool calendar_is_valid(struct calendar_date date);

int64_t calendar_days(struct calendar_date date);
struct calendar_date calendar_date(int64_t days);
int calendar_weekday(int64_t days); /* Sunday is 0. */

/* Divides by a positive unit, rounding down, so that a time before 1970 falls in its own day. */
int64_t calendar_floor(int64_t count, int64_t unit);
