/* The ARPAbet phone set and its articulatory classes. */
#include "speech/model/arpabet.h"

#include "speech/model/phone_list.h"

#include <strings.h>

#define VOWELS "AA AE AH AO AW AX AXR AY EH ER EY IH IX IY OW OY UH UW UX"
#define CONSONANTS "B CH D DH DX EL EM EN F G HH JH K L M N NG NX P Q R S SH T TH V W WH Y Z ZH"

static const struct {
    const char *name, *members;
} articulations[] = {
    {"vowel", VOWELS},
    {"consonant", CONSONANTS},
    {"stop", "P B T D DX K G Q"},
    {"nasal", "M N NG EM EN NX"},
    {"fricative", "F V TH DH S Z SH ZH HH"},
    {"affricate", "CH JH"},
    {"sibilant", "S Z SH ZH CH JH"},
    {"liquid", "L EL R"},
    {"glide", "W WH Y"},
    {"approximant", "L EL R W WH Y"},
    {"obstruent", "P B T D K G Q F V TH DH S Z SH ZH HH CH JH"},
    {"voiceless", "P T K Q F TH S SH HH CH"},
    {"voiceless-or-silent", "P T K Q F TH S SH HH CH " SILENCE_NAME},
    {"closed-or-silent", "P B T D K G Q CH JH " SILENCE_NAME},
    {"voiced-obstruent", "B D G V DH Z ZH JH"},
    {"voiced-stop", "B D DX G"},
    {"voiceless-stop", "P T K Q"},
    {"voiceless-fricative", "F TH S SH HH"},
    {"voiced-fricative", "V DH Z ZH"},
    {"labial", "P B M EM F V W WH"},
    {"labial-obstruent", "P B F V"},
    {"dental-or-labiodental", "TH DH F V"},
    {"alveolar", "T D DX N EN NX S Z L EL"},
    {"alveolar-obstruent", "T D S Z"},
    {"coronal", "T D DX N EN NX S Z TH DH SH ZH CH JH"},
    {"palatal", "SH ZH CH JH Y"},
    {"velar", "K G NG"},
    {"rhotic", "R ER AXR"},
    {"front", "IY IH IX EY EH AE"},
    {"central", "AH AX AXR ER"},
    {"back", "UW UX UH OW AO AA"},
    {"high", "IY IH IX UW UX UH"},
    {"mid", "EY EH AH AX AXR ER OW"},
    {"low", "AE AA AO AW AY"},
    {"rounded", "UW UX UH OW AO OY W WH"},
    {"diphthong", "EY AY OY AW OW"},
    {"lax", "IH IX EH AE AH AX UH"},
    {"high-front", "IY IH IX Y"},
    {"starts-front", "IY IH EY EH Y"},
    {"starts-open", "AA AE AH AW AY EH"},
    {"ends-front", "IY EY AY OY Y"},
    {"ends-rounded", "UW UX OW AW W"},
    {"dark", "L EL W OW AO UW"},
};

static bool is_listed(StringView phone, const char *members)
{
    StringView rest = view_of(members), member;
    phone = arpabet_strip_stress(phone);
    while (split_next_word(&rest, &member))
        if (member.length == phone.length && strncasecmp(member.bytes, phone.bytes, phone.length) == 0)
            return true;
    return false;
}

StringView arpabet_strip_stress(StringView phone)
{
    phone.length -=
        phone.length > 2 && phone.bytes[phone.length - 1] >= '0' && phone.bytes[phone.length - 1] <= '2';
    return phone;
}

static bool is_arpabet(StringView phone)
{
    return is_listed(phone, VOWELS " " CONSONANTS " " SILENCE_NAME);
}

bool arpabet_contains_all(const SymbolTable *phones)
{
    for (Symbol phone = 0; phone < (Symbol)symbol_table_count(phones); phone++)
        if (!is_arpabet(symbol_table_name(phones, phone)))
            return false;
    return true;
}

Symbol find_phone(const SymbolTable *phones, StringView name)
{
    if (is_listed(name, SILENCE_NAME))
        return SILENCE;
    const Symbol phone = symbol_table_find(phones, name);
    return phone == NO_SYMBOL && is_arpabet(name) ? symbol_table_find(phones, arpabet_strip_stress(name))
                                                  : phone;
}

void arpabet_add_classes(const SymbolTable *phones, PhoneClasses *classes)
{
    for (size_t i = 0; i < LENGTH(articulations); i++) {
        PhoneSet set = {{}};
        for (unsigned phone = 0; phone < symbol_table_count(phones); phone++)
            if (is_listed(symbol_table_name(phones, (Symbol)phone), articulations[i].members))
                phone_set_add(&set, phone);
        phone_classes_add(classes, view_of(articulations[i].name), &set);
    }
}
