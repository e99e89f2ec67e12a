/* Classifies column names by matching their snake_case form against lists of glob patterns. */
#include "table/detect/column_name.h"

#include "base/memory.h"
#include "base/string.h"

#include <ctype.h>
#include <fnmatch.h>

enum { MAX_NAME_BYTES = 80 };

/* The first match decides, so exceptions precede the general patterns. */
static const struct {
    NameClass name_class;
    const char *patterns;
} rules[] = {
    {NAME_RESULT, "true_state,true_state_*,loglik,loglik_*"},
    {NAME_PROBABILITY, "p,p_*"},
    {NAME_CALENDAR, "t,time,year,yr,quarter,qtr,month,week,day,hour,minute,period,weekday,dow,doy,[tywm]day"},
    {NAME_CALENDAR, "tod,dayof*,day_of_*,hour_of_*,week_of_*,time_of_day"},
    {NAME_OTHER, "*s_of_code,n_*,num_*,*paid,[bm]id,*_[bm]id"},
    {NAME_LABEL, "state,state_[0-9],label,*_label,class,true_class,cluster,target"},
    {NAME_IDENTIFIER,
     "id,*_id,id_*,*uuid,guid,userid,index,idx,*_idx,*_no,*_nr,row,unnamed_[0-9]*,level_[0-9]"},
    {NAME_IDENTIFIER, "subject,subj,participant,patient,animal,individual,customer,account,serial,host"},
    {NAME_IDENTIFIER, "trial,session,group,batch,replicate,fold"},
    {NAME_CODE, "*code,type,*_type,status,category,symbol,event,token,sku,zip"},
    {NAME_KEY, "*id,*key,phone,*_phone,phone_number"},
    {NAME_TIMESTAMP, "timestamp*,*_timestamp,time_stamp,date,datetime,date_time,unix*,*ed_at"},
    {NAME_TIME,
     "ts,t_*,*_ts,time_*,*_time,uptime,date_*,*_date,epoch*,elapsed*,years,months,weeks,days,hours"},
    {NAME_TIME, "minutes,second,*seconds,sec,secs,ms,msec,millis,jd,mjd,frame,step,tick,pos,bp,*start"},
    {NAME_END, "end,*_end,chromend,stop"},
};

/* Both "Customer ID" and "customerId" become "customer_id". */
static void convert_to_snake_case(const unsigned char *name, char out[MAX_NAME_BYTES])
{
    size_t length = 0;
    for (size_t i = 0; name[i] && length + 2 < MAX_NAME_BYTES; i++) {
        if (name[i] < 0x80 && !isalnum(name[i]))
            continue;
        if (length &&
            ((name[i - 1] < 0x80 && !isalnum(name[i - 1])) || (isupper(name[i]) && islower(name[i - 1]))))
            out[length++] = '_';
        out[length++] = (char)tolower(name[i]);
    }
    out[length] = '\0';
}

bool match_column_name(const char *name, const char *patterns)
{
    char snake_case[MAX_NAME_BYTES], pattern[MAX_NAME_BYTES];
    convert_to_snake_case((const unsigned char *)name, snake_case);
    for (StringView item; list_next_item(&patterns, &item);) {
        if (isalpha(*item.bytes) && *item.bytes != *snake_case)
            continue;
        memcpy(pattern, item.bytes, item.length);
        pattern[item.length] = '\0';
        if (fnmatch(pattern, snake_case, 0) == 0)
            return true;
    }
    return false;
}

NameClass classify_column_name(const char *name)
{
    for (size_t i = 0; i < LENGTH(rules); i++)
        if (match_column_name(name, rules[i].patterns))
            return rules[i].name_class;
    return NAME_OTHER;
}
