#include "proto/calendar.h"

enum {
    DAYS_FROM_YEAR_ONE_TO_1970 = 719162,
    DAYS_PER_400_YEARS = 146097,
    THURSDAY = 4,
};

int64_t calendar_floor(int64_t count, int64_t unit)
{
    return count / unit - (count % unit < 0);
}

int calendar_month_length(int year, int month)
{
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return lengths[month - 1] + (month == 2 && leap);
}

bool calendar_is_valid(struct calendar_date date)
{
    return date.month >= 1 && date.month <= 12 && date.day >= 1 &&
           date.day <= calendar_month_length(date.year, date.month);
}

int64_t calendar_days(struct calendar_date date)
{
    int64_t years = date.year - 1;
    int64_t days = years * 365 + calendar_floor(years, 4) - calendar_floor(years, 100) +
                   calendar_floor(years, 400);
    for (int month = 1; month < date.month; month++)
        days += calendar_month_length(date.year, month);
    return days + date.day - 1 - DAYS_FROM_YEAR_ONE_TO_1970;
}

struct calendar_date calendar_date(int64_t days)
{
    /* The average year gives a guess that is never too early. */
    struct calendar_date date = {(int)calendar_floor(days * 400, DAYS_PER_400_YEARS) + 1971, 1, 1};
    while (calendar_days(date) > days)
        date.year--;
    date.day += (int)(days - calendar_days(date));
    while (date.day > calendar_month_length(date.year, date.month))
        date.day -= calendar_month_length(date.year, date.month++);
    return date;
}

int calendar_weekday(int64_t days)
{
    return (int)((days % 7 + 7 + THURSDAY) % 7);
}
