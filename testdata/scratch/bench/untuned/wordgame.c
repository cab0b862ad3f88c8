#define SIZE 400
#include "twin.h"

/* data */
static const char *const WORDS[] = {
    "abhef", "abyel", "acteg", "adwen", "afhan", "agdey", "agleb", "agtud", "ahgew", "ahner",
    "akmil", "algir", "amrop", "anmeg", "ansin", "aphaf", "ardir", "argel", "arkay", "armos",
    "atfaw", "atnen", "atwir", "baalw", "bakad", "balen", "bango", "baowl", "barif", "bbace",
    "bbere", "bdamw", "bdefd", "bditw", "beeml", "beenw", "bemyi", "beyse", "bfadl", "bhisd",
    "bhotd", "biatb", "bielh", "biicm", "bikce", "bippo", "biuhn", "bkily", "blaro", "bnodb",
    "bnori", "boonk", "bpece", "bpuwe", "bralc", "bredl", "briga", "broga", "buaws", "buomp",
    "byere", "caerh", "cagco", "cakse", "camol", "capal", "caped", "casna", "casum", "cbedw",
    "cdolo", "cdugw", "ceaty", "cebce", "cegri", "ceker", "celih", "cenam", "cenum", "ceonr",
    "ceotd", "cetoy", "cgeko", "chaco", "citer", "ckawl", "ckiga", "cleso", "cleya", "clodg",
    "cloga", "cmera", "cnehe", "coalf", "cooff", "coubp", "cparr", "cpesi", "crihd", "ctorw",
    "cumeb", "cuyeg", "cwuls", "cyitd", "dabad", "daers", "dagre", "dahet", "dandu", "daoby",
    "dbedt", "dcoft", "ddimc", "debwa", "dedib", "degya", "deonr", "depay", "derca", "desle",
    "detec", "detet", "deunb", "dgigo", "dhapp", "dibol", "dicka", "dicon", "dielg", "diiyf",
    "dilma", "diolc", "ditlu", "diyob", "dkaco", "dkefw", "dkegr", "dletn", "dlibe", "dlonr",
    "dnube", "dnurr", "dodad", "dofde", "dohte", "doiry", "dolfe", "doost", "dowka", "doype",
    "dpayg", "drega", "dsalf", "dsebr", "dsenu", "dsowc", "dtecd", "dtegd", "dtime", "dtuke",
    "duadr", "dueky", "dunep", "durof", "dusid", "duyga", "dwimu", "dyawl", "ebnec", "ebruh",
    "ecmin", "eddar", "ednid", "edpuy", "edrak", "efgor", "eflos", "eggok", "eghup", "eglig",
    "egtoy", "ehcar", "ehlet", "ehlis", "ehnos", "elgog", "elkoc", "embec", "emher", "emkin",
    "enkul", "enmur", "ennin", "ensic", "entut", "enwis", "erhol", "erken", "ernil", "erpot",
    "ersan", "ertas", "esbaf", "esmut", "espef", "ewdey", "ewgas", "ewlec", "ewmas", "ewrod",
    "ewsin", "eydac", "fanbe", "fatta", "faupb", "fbito", "fcuno", "fdali", "fdorc", "feamd",
    "feamk", "feehh", "feekm", "felti", "feohr", "fesra", "feyep", "field", "fiens", "filse",
    "fiods", "fiogl", "fiunm", "fkely", "flahb", "flasr", "fmugk", "fnedo", "fneno", "fnepl",
    "fnost", "foinh", "foyit", "fpetn", "frene", "frite", "fsepi", "fsire", "fsitr", "fsosl",
    "ftisw", "ftitp", "fturt", "fyass", "gcehi", "gdefe", "gebid", "geday", "geesb", "gegup",
    "geotl", "gewdi", "ggita", "gibsa", "gicni", "girig", "gkabl", "glokh", "gluda", "gluha",
    "goadr", "goebc", "gomas", "gompe", "goopr", "gorub", "gosep", "gotet", "grela", "gtemp",
    "gtepe", "gudpa", "gumda", "gunwo", "gutoh", "guusk", "gweda", "gwims", "haics", "haleg",
    "harre", "hbipo", "hcell", "hdida", "heald", "heapt", "hecdu", "heepc", "hegto", "hehli",
    "heotw", "hguso", "hikis", "hlefb", "hnawr", "hnaye", "hnetu", "hnuna", "hodro", "hoksu",
    "hoorf", "hpahy", "hrise", "hsaro", "hsolh", "htuho", "hwelo", "hyalp", "ibtab", "ickid",
    "icrih", "idnen", "idyar", "iflew", "ifran", "igbat", "ilhim", "ilruf", "imhel", "immen",
    "impow", "imriy", "inper", "irkun", "irral", "irtak", "iryen", "isguy", "issus", "iswep",
    "itgak", "itnof", "itpan", "iydaw", "kaafg", "kaelf", "kapef", "kdape", "kdese", "keasl",
    "keski", "ketuf", "kgeck", "kgeyl", "kgutn", "khate", "kigfo", "kigoc", "killo", "klehs",
    "koacm", "koalr", "kodit", "kolah", "koosd", "kseni", "ksodh", "ktatf", "kwaty", "kyara",
    "kyeko", "kyobc", "kyori", "laalp", "laats", "laddo", "lafgi", "lalte", "laocy", "lbepy",
    "lboli", "ldagr", "ldaro", "ldiso", "ldoph", "ldowd", "ldowr", "lebad", "lechu", "ledeg",
    "leews", "lenen", "lenut", "lermi", "letad", "lette", "letul", "lfant", "lfoyg", "lgors",
    "lgosa", "lhisd", "libsi", "liitp", "liiwk", "liyah", "lkifa", "llepd", "llisa", "llofu",
    "llora", "llumn", "lmenr", "lnorc", "loheg", "lohli", "lohlo", "lokat", "lolpo", "lonle",
    "lopak", "losas", "lospe", "lould", "lragg", "lrese", "lsehm", "lsesi", "ltire", "luewg",
    "luflo", "lugro", "luidb", "lunah", "lurni", "lwatr", "lwese", "lwesh", "lwims", "lyede",
    "lyogr", "mafif", "manes", "manok", "maomd", "maroh", "masfi", "matte", "mcaku", "mdebo",
    "mdetn", "meapm", "mebsa", "medik", "meirw", "mekwe", "melso", "metfo", "metil", "mhama",
    "mhicd", "minyi", "mlawn", "mludu", "mmewa", "mmose", "mnibc", "mohoc", "moken", "molit",
    "molre", "mopse", "motna", "mpekd", "msete", "mseww", "msolw", "mtobl", "muclo", "muiwk",
    "myupa", "naahf", "nacil", "naewt", "naker", "nanet", "naogp", "narso", "nasna", "natek",
    "nbina", "ncedh", "ncict", "ndofe", "ndunt", "neaht", "nedek", "neeyg", "nefpe", "neicl",
    "nenle", "neodr", "neogm", "neroh", "netdi", "netno", "netol", "nfofr", "ngiwe", "ngosb",
    "nguta", "nhasl", "nheyt", "nhoho", "nhows", "nhuse", "nialt", "nifof", "nigya", "nimda",
    "nirfe", "nitge", "nkaka", "nkost", "nlafl", "nligl", "nlimt", "nlocn", "nlorn", "nmada",
    "nnabu", "nnakl", "nniba", "nnole", "nnorl", "noacn", "nodne", "noedr", "noelb", "noinb",
    "noiyg", "nokur", "nonay", "nosid", "nosro", "notot", "npale", "nredk", "nricc", "nrofs",
    "ntele", "ntiki", "nuhec", "nulis", "numnu", "nuwol", "nwulr", "nyadf", "nyamt", "obdeb",
    "obgos", "obleb", "oblek", "obraf", "ocbob", "odtaw", "ofrey", "ofsif", "ofyif", "ogdih",
    "ogfec", "ogmul", "ogsis", "oldac", "oltad", "omgot", "oncom", "ondet", "ongef", "ongil",
    "onlet", "onmed", "onref", "opkit", "opteh", "orbir", "orlad", "ormit", "oskes", "osnen",
    "osram", "ostid", "otdul", "ottef", "ottoc", "otwih", "owlel", "oycar", "oydir", "oyfed",
    "paked", "palay", "palhe", "pasic", "patak", "pborg", "pbose", "pdasu", "pdenm", "pdoms",
    "pedik", "peham", "petis", "petob", "peukr", "peyed", "phecw", "piefn", "pihmo", "pkawa",
    "pnalf", "pnenf", "pohic", "ponig", "ppone", "prici", "pteds", "ptepe", "pulpe", "puser",
    "pwihc", "pyupl", "ragok", "ralen", "ranbe", "rante", "raril", "raweg", "rayor", "rbiwt",
    "rdoya", "rduhg", "recob", "reedd", "reehs", "regot", "rehec", "relte", "reriy", "retwe",
    "rfisd", "riben", "ridci", "rifsu", "rihog", "riigb", "riirh", "riors", "ritla", "riygo",
    "rkatg", "rkort", "rlako", "rlati", "rlatu", "rletm", "rloym", "rmise", "rmuyn", "rnele",
    "rnopu", "rnuby", "rnugd", "rnuka", "rnupe", "robum", "roown", "rorro", "rpigi", "rpind",
    "rregn", "rsebi", "rtade", "rtufb", "ruhef", "ruhel", "ruonp", "rurba", "ryebl", "ryirt",
    "saabh", "sabin", "sahic", "saker", "salan", "sapru", "sarge", "saset", "sasos", "sayra",
    "sayri", "sbami", "sbibo", "scoft", "sdamr", "sdeno", "sdumc", "seanp", "sebgo", "sedli",
    "sedri", "seing", "semit", "semyu", "setat", "setel", "seyet", "sfahn", "sfori", "siasp",
    "sifap", "siody", "siuyl", "slece", "slini", "smadc", "smihn", "sneri", "snihu", "snoce",
    "snusp", "soecs", "soehf", "sogyi", "sohed", "soheh", "solpo", "sonha", "soruc", "srima",
    "ssenc", "ssofe", "ssogh", "start", "steho", "stene", "steni", "stibd", "stinl", "stofa",
    "stupi", "suabs", "suews", "sueyn", "suged", "supuf", "taanp", "tabne", "tadre", "taobd",
    "tasok", "tasor", "taton", "tbiri", "tcalo", "teatr", "tecet", "teelm", "teidt", "telce",
    "tencu", "teosf", "teows", "teutg", "tewek", "tfebr", "tfefg", "tfelo", "tforg", "tgoli",
    "timyo", "tisaf", "tiurr", "tkarp", "tkeka", "tkibe", "tlecd", "tlehf", "tnala", "tnoka",
    "toadl", "toekg", "toelr", "tofos", "toikr", "tonso", "toobf", "tooln", "tored", "tosum",
    "toyna", "tpulw", "trubi", "tsifl", "tsofn", "ttetu", "ttoto", "tuedc", "tuewm", "tusge",
    "tuudn", "tuyti", "tyell", "tyeme", "ubdeb", "ucgeg", "ufgum", "ufwot", "ugmib", "uhked",
    "ulmah", "unlul", "uplar", "urfol", "urnoh", "ursul", "urtol", "utgud", "uttil", "uwlek",
    "uwlid", "uwyid", "uysec", "wacat", "waitn", "wbayh", "wdepg", "wefgo", "wendi", "wenwi",
    "weopf", "wepol", "wetow", "weutl", "wiarn", "widri", "wimda", "winnu", "wipan", "wirle",
    "wlise", "wlole", "wmerg", "wmona", "wobof", "woded", "woebl", "woedw", "wotom", "wpuke",
    "wroch", "wsasl", "wsens", "wsewo", "wsibs", "wsold", "wtase", "wtuda", "wufki", "wwedd",
    "wyeme", "wyeta", "yahdu", "yanta", "yaott", "yassi", "ydobe", "yeayp", "yekda", "yharn",
    "yikos", "yildi", "yirul", "yitaf", "ykepo", "ymetk", "yoapw", "yodye", "yoleb", "yomar",
    "yosey", "yosta", "ypabu", "ysede", "ysenn", "ysifs", "ytili", "yueyw", "yunni", "ywoti",
};
/* end of data */

enum { COUNT = sizeof WORDS / sizeof *WORDS, ALL_GREEN = 242 };
static int left[COUNT], left_count;

/* The marks are five digits in base 3: grey, yellow or green. */
static int mark(const char *guess, const char *answer) {
    uint8_t spare[26] = {0};
    int marks = 0;
    for (int j = 0; j < 5; j++) spare[answer[j] - 'a'] += guess[j] != answer[j];
    for (int j = 0; j < 5; j++) {
        marks *= 3;
        if (guess[j] == answer[j]) marks += 2;
        else if (spare[guess[j] - 'a']) spare[guess[j] - 'a']--, marks += 1;
    }
    return marks;
}

static int choose(void) {
    int counts[26] = {0}, best = -1, guess = 0;
    for (int i = 0; i < left_count; i++)
        for (int j = 0; j < 5; j++) counts[WORDS[left[i]][j] - 'a']++;
    for (int i = 0; i < left_count; i++) {
        int score = 0, seen = 0;
        for (int j = 0; j < 5; j++) {
            int c = WORDS[left[i]][j] - 'a';
            if (!(seen >> c & 1)) seen |= 1 << c, score += counts[c];
        }
        if (score > best) best = score, guess = left[i];
    }
    return guess;
}

static void run(int size) {
    int stats[7] = {0};
    while (size--) {
        int secret = random_below(COUNT), turn = 0;
        for (left_count = 0; left_count < COUNT; left_count++) left[left_count] = left_count;
        for (; turn < 6; turn++) {
            int guess = turn == 0 ? random_below(COUNT) : choose();
            int marks = mark(WORDS[guess], WORDS[secret]), kept = 0;
            mix(guess + 1);
            if (marks == ALL_GREEN) break;
            for (int i = 0; i < left_count; i++)
                if (mark(WORDS[guess], WORDS[left[i]]) == marks) left[kept++] = left[i];
            left_count = kept;
        }
        stats[turn]++;
    }
    for (int n = 0; n < 7; n++) mix(stats[n]);
}
