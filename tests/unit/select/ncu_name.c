/* Names as Nsight Compute demangles them. The expected texts are those of cu++filt. */
#include "select/demangle/ncu_name.h"
#include "../check.h"
#include "base/array.h"
#include "base/text.h"

static const char *const examples[][2] = {
    {"_Z2dtIiEDTplfp_Li1EET_", "decltype((param#1+(int)1)) dt<int>(T1)"},
    {"_Z2e2ILi2EiENSt9enable_ifIXaaaagtT_Li1EsrSt7is_sameIT0_iE5valueeqstS2_"
     "Li4EEvE4typeESt5arrayIS2_XplT_Li1EEERAT__S2_",
     "std::enable_if<T1>(int)1&&std::is_same<T2, int>::value&&sizeof(T2)==(int)4, void>::type "
     "e2<(int)2, int>(std::array<T2, T1+(int)1>, T2 (&)[T1])"},
    {"_Z2e3ILi1EJiEEv1WIJAquT_Li1ELi2E_cEESt5arrayIiXsZT0_EES3_IiXplmlcvlT_ngT_Li2EEES3_IiXsrS0_"
     "IJDpT0_EE5valueEE",
     "void e3<(int)1, int>(W<char [T1?(int)1:(int)2]>, std::array<int, sizeof...(T2)>, "
     "std::array<int, (long)T1*-T1+(int)2>, std::array<int, W<T2...>::value>)"},
    {"_Z2eiILb0E1WIJiEEENSt9enable_ifIXntT_EvE4typeENT0_4typeE",
     "std::enable_if<!T1, void>::type ei<(bool)0, W<int>>(T2::type)"},
    {"_Z2tpIJEEviDpT_", "void tp<>(int, T1...)"},
    {"_Z2tpIJfcEEviDpT_", "void tp<float, char>(int, T1...)"},
    {"_Z2ttI1WEvT_IJiEE", "void tt<W>(T1<int>)"},
    {"_Z2tyI1WIJEEEvv", "void ty<W<>>()"},
    {"_Z2tyIA2_PiEvv", "void ty<int *[2]>()"},
    {"_Z2tyIA3_A4_iEvv", "void ty<int [3][4]>()"},
    {"_Z2tyICfEvv", "void ty<_Complex float >()"},
    {"_Z2tyIDF16_Evv", "void ty<_Float16>()"},
    {"_Z2tyIDnEvv", "void ty<std::nullptr_t>()"},
    {"_Z2tyIDv4_fEvv", "void ty<float __attribute((vector_size(4*sizeof(float)))) >()"},
    {"_Z2tyIFvvEEvv", "void ty<void ()>()"},
    {"_Z2tyIM1CKFvvEEvv", "void ty<void ( :: C::*)() const>()"},
    {"_Z2tyIM1CiEvv", "void ty<int  :: C::*>()"},
    {"_Z2tyIN1WIJiEE2InEEvv", "void ty<W<int>::In>()"},
    {"_Z2tyIN1WIJiEE3In2IS1_EEEvv", "void ty<W<int>::In2<W<int>>>()"},
    {"_Z2tyINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEEvv",
     "void ty<std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char>>>()"},
    {"_Z2tyIPA3_iEvv", "void ty<int (*)[3]>()"},
    {"_Z2tyIPDoFvvEEvv", "void ty<void (*)() noexcept>()"},
    {"_Z2tyIPFPiiEEvv", "void ty<int *(*)(int)>()"},
    {"_Z2tyIPFvifEEvv", "void ty<void (*)(int, float)>()"},
    {"_Z2tyIPKPcEvv", "void ty<char *const *>()"},
    {"_Z2tyIRA2_KiEvv", "void ty<const int (&)[2]>()"},
    {"_Z2tyISoEvv", "void ty<std::basic_ostream<char, std::char_traits<char>>>()"},
    {"_Z2tyISt5arrayIPcLm2EEEvv", "void ty<std::array<char *, (unsigned long)2>>()"},
    {"_Z2tyISt5tupleIJiPcEEEvv", "void ty<std::tuple<int, char *>>()"},
    {"_Z2tyIVKiEvv", "void ty<const volatile int>()"},
    {"_Z2vaiz", "va(int, ...)"},
    {"_Z3tp2IJifEEv1WIJDpT_EEDpPKS1_", "void tp2<int, float>(W<T1...>, const T1 *...)"},
    {"_Z3valILDnEEvv", "void val<nullptr>()"},
    {"_Z3valILPi0EEvv", "void val<(int *)0>()"},
    {"_Z3valILan1EEvv", "void val<(signed char)-1>()"},
    {"_Z3valILd4004000000000000EEvv", "void val<(double)2.5>()"},
    {"_Z3valILf3fc00000EEvv", "void val<(float)1.5>()"},
    {"_Z3valILh1EEvv", "void val<(unsigned char)1>()"},
    {"_Z3valIXadL_Z2fniEEEvv", "void val<&fn>()"},
    {"_Z3valIXadL_Z2gvEEEvv", "void val<&gv>()"},
    {"_Z3valIXadL_ZN1C1mEEEEvv", "void val<&C::m>()"},
    {"_Z4litsIfLj1ELln2ELm3ELc120ELb1EL1E1EL1U1ELs4ELx5EEvPKT_PS2_jPrS5_RS3_OS2_",
     "void lits<float, (unsigned int)1, (long)-2, (unsigned long)3, (char)120, (bool)1, (E)1, "
     "(U)1, (short)4, (long long)5>(const T1 *, T1 *, unsigned int, T1 *restrict *, const T1 &, T1 "
     "&&)"},
    {"_Z4packIJEEvv", "void pack<>()"},
    {"_Z4packIJLi1ELi2EEEvv", "void pack<(int)1, (int)2>()"},
    {"_Z4takeI1WIJS0_IJN12_GLOBAL__N_11SEEEEEEvT_", "void take<W<W<<unnamed>::S>>>(T1)"},
    {"_Z4takeIN1CUt_EEvT_", "void take<C::[unnamed type (instance 1)]>(T1)"},
    {"_Z4takeIN2glMUliE_EEvT_", "void take<gl::[lambda(int) (instance 1)]>(T1)"},
    {"_Z4takeIZ3usevEUliE_EvT_", "void take<use()::[lambda(int) (instance 1)]>(T1)"},
    {"_Z4takeIZ3usevEUlvE0_EvT_", "void take<use()::[lambda() (instance 2)]>(T1)"},
    {"_Z4takeIZ5outerIiEvT_iE3LocEvS1_", "void take<void outer<int>(T1, int)::Loc>(T1)"},
    {"_Z4takeIZ5outerIiEvT_iE3Loc_0EvS1_",
     "void take<void outer<int>(T1, int)::Loc (instance 2)>(T1)"},
    {"_Z4takeIZ5outerIiEvT_iEUlS1_E0_EvS1_",
     "void take<void outer<int>(T1, int)::[lambda(T1) (instance 2)]>(T1)"},
    {"_Z4takeIZ5outerIiEvT_iEUlifE_EvS1_",
     "void take<void outer<int>(T1, int)::[lambda(int, float) (instance 1)]>(T1)"},
    {"_Z4takeIZN1CclEiEUlvE_EvT_", "void take<C::operator ()(int)::[lambda() (instance 1)]>(T1)"},
    {"_Z4takeIZN1CcviEvEUlvE_EvT_", "void take<C::operator int()::[lambda() (instance 1)]>(T1)"},
    {"_Z4takeIZNK1C1fEvEUlvE_EvT_", "void take<C::f() const::[lambda() (instance 1)]>(T1)"},
    {"_Z4takeIZZ5outerIiEvT_iENKUlifE_clEifEUlvE_EvS1_",
     "void take<void outer<int>(T1, int)::[lambda(int, float) (instance 1)]::operator ()(int, "
     "float) const::[lambda() (instance 1)]>(T1)"},
    {"_Z6taggedB3tagv", "tagged[abi:tag]()"},
    {"_ZN12_GLOBAL__N_16hiddenEPf", "<unnamed>::hidden(float *)"},
    {"_ZZ5outerIiEvT_iENKUlifE_clEif",
     "void outer<int>(T1, int)::[lambda(int, float) (instance 1)]::operator ()(int, float) const"},
    {"_ZN37_INTERNAL_bc8ac749_7_geev_cu_02aa27371kEv", "k()"},
};

static void check_name(const char *mangled, const char *expected)
{
    char *name = gp_ncu_name(mangled);

    check_at(name && expected ? strcmp(name, expected) == 0 : name == expected, __FILE__, __LINE__,
             mangled, name ? name : "NULL");
    free(name);
}

static void test_what_cannot_be_read(void)
{
    static const char *const names[] = {"",        "plain",     "_Z",    "_Z9f",
                                        "_Z1fS3_", "_Z1fILi1E", "_Z1fiE"};

    for (size_t i = 0; i < GP_COUNT_OF(names); i++)
        check_name(names[i], NULL);
}

static void test_limits(void)
{
    gp_text deep = {0};
    gp_text doubling = {0};

    gp_text_add(&deep, "_Z1f");
    for (int i = 0; i < 1000000; i++)
        gp_text_add(&deep, "P");
    gp_text_add(&deep, "i");
    check_name(gp_text_string(&deep), NULL);

    /* Each parameter holds the one before it twice. */
    gp_text_add(&doubling, "_Z1f1aIiE");
    for (const char *id = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *id; id++)
        gp_text_printf(&doubling, "S_IS%c_S%c_E", *id, *id);
    check_name(gp_text_string(&doubling), NULL);
    gp_text_clear(&deep);
    gp_text_clear(&doubling);
}

int main(void)
{
    for (size_t i = 0; i < GP_COUNT_OF(examples); i++)
        check_name(examples[i][0], examples[i][1]);
    test_what_cannot_be_read();
    test_limits();
    return check_result();
}
