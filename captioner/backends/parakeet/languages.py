"""Parakeet's languages, and how to tell them apart in a transcript."""

import re
from collections import Counter

# Each language's commonest words in speech. Those that a relative shares are listed for both, so that
# they count for neither.
_COMMON_WORDS = {
    "bg": "и в на не да се е за с от че по са това ще като но а си ли какво който която които към има може "
    "много този тази така ако когато само още беше съм сме аз той тя те ние ми му го ги със във до или как "
    "тук сега всички трябва защото след през един една нещо то ни при нас",
    "cs": "a se na je to že v s z o do i k ale jako pro by tak po co jsem jsme jsou jste byl byla bylo být "
    "když který která které nebo ještě jen už jak také není aby má si mi za od protože může ve ze před při "
    "tady teď velmi něco jejich jeho já my on ten tom tam podle mezi proto ani bude ne no",
    "da": "og i at det er en til på som de med for af ikke der den har et jeg vi du han hun var kan om så men "
    "fra vil skal hvad hvor når eller også noget meget nu her være blev bliver efter sig mig dig os havde "
    "hvis kun alle op ud over man jo nogle fordi mange ved sin min dem da",
    "de": "der die das und ist in zu den nicht von sie es ich mit ein eine auf für dem des sich auch als an "
    "wir dass aber wie im so was er war sind hat haben wird werden oder wenn nur noch bei nach aus um man "
    "kann einen einer einem zum zur über mir du ihr hier sehr diese wurde da am ja",
    "el": "και να το η ο της του την που με σε για τα από δεν είναι θα οι των στο στην τον τους τις ένα μια "
    "αυτό ότι αλλά μου σας μας στη αν πολύ έχει ήταν",
    "en": "the and of to a in that is it i you was for on with he she we they as this have be are at but not "
    "his her had by from or an my so what there were which all if would will can do our their your been has "
    "me him who when about just it's don't i'm no one them said",
    "es": "de la que el en y a los se del las un por con no una su para es al lo como más pero sus le ya o "
    "este sí porque esta entre cuando muy sin sobre también me hay donde todo nos eso esto yo qué fue son "
    "está tiene mi si te ha ser era puede hacer así tu",
    "et": "ja on ei et see ta oli ka kui mis aga ma me sa nad oma siis nii või kes seda selle mida veel ning "
    "kõik väga ole olen oleks saab juba nagu kas sest ainult mitte meie tema nende siin kus üks need pole",
    "fi": "ja on ei että se hän oli mutta kun niin ovat myös tai jos kuin me he minä sinä mitä tämä sen joka "
    "ole nyt vain sitä kanssa voi olla ollut hyvin vielä kaikki koska jotka mukaan sitten olen siitä ne no",
    "fr": "de la le et les des en un une du que est pour qui dans a à par plus pas au sur ne se ce il elle "
    "sont avec je vous nous on ils mais ou son sa ses cette comme tout c'est été être aux très y leur ont "
    "était fait si tu me qu'il j'ai",
    "hr": "i je u se na da za su od a s o ne to što koji koja koje kao ali ili iz bi sam smo će biti bio bila "
    "bilo nije samo još kako kada kad ovo ako sve može do po mi ga te jer vrlo nakon prema ima tako već ja "
    "on si sa li ti",
    "hu": "a az és hogy nem is egy meg de van volt ez csak már még el ha mint vagy azt ezt én mi ő ki be fel "
    "nagyon kell lehet most itt minden mert amikor amely ami aki után szerint között vagyok így úgy sem te",
    "it": "di e il la che in a per un è non una i le si con del della da al lo come ma più sono anche gli "
    "dei nel alla ha se ci mi o questo questa delle nella era cosa io molto essere quando perché hanno ho "
    "su tutto suo sua dal ti ne tu",
    "lt": "ir kad yra į su tai o bet ne iš kaip buvo jis ji aš mes jūs jie ar taip apie tik kai nuo dėl savo "
    "labai dar jau per kas to jo jų čia gali būti kuris kurie nes arba po prie man tu",
    "lv": "un ir ka ar no uz par kas to es bet lai arī tas tā kā vai nav bija viņš viņa mēs jūs viņi ja tikai "
    "jau vēl ļoti pēc pie šo šī var būt kur kad man mums savu līdz tad jo tu",
    "mt": "u li ta' il l tal fil ma huwa hija kien kienet dan din minn għal biex jew ukoll fuq bħala kif meta "
    "iżda imma hemm aktar ħafna kull wara għandu jista' lil tiegħu mill fl lill għall dawn se mhux qed",
    "nl": "de het een en van in is dat op te die niet ik je we zijn voor met er maar om ook als aan dan hij "
    "ze zij was wat bij nog naar uit door over dit deze heeft hebben wordt worden kan zo wel geen of al "
    "hier heb nu mijn moet me had",
    "pl": "i w się na nie z że do to jest o a jak ale co po tak za od przez dla czy są był była było być "
    "tego tym już tylko może bardzo który która które jego jej ich mnie mi ja my ten ze oraz lub gdy kiedy "
    "jeszcze też ma by tu no on",
    "pt": "de a o que e do da em um para é com não uma os no se na por mais as dos como mas foi ao ele ela "
    "das tem à seu sua ou ser quando muito há nos já está eu também só pelo pela até isso você são era me "
    "porque este esta sobre entre todo",
    "ro": "și de în a la cu o că nu pe un să este din se care mai pentru ce sunt dar au fost ca am al lui "
    "sau ale cel prin foarte acest această când dacă după fi are eu el ea noi așa cum fără doar poate e",
    "ru": "и в не на я что с он а как это по но к у она из за то мы вы они все так его от же для о был была "
    "было были бы если только уже или когда есть очень еще ещё чтобы этот этого который которые мне меня их "
    "нет вот может до да ли при ни нас том также ее",
    "sk": "a sa na je to že v s z o do i k ale ako pre by tak po čo som sme sú ste bol bola bolo byť keď "
    "ktorý ktorá ktoré alebo ešte len už aj nie aby má si mi za od pretože môže vo zo pred pri tu teraz "
    "veľmi niečo ich jeho ja my on ten tom tam podľa medzi preto ani bude no",
    "sl": "in je v se na da za so od a s z o ne to ki kot ali iz bi sem smo bo biti bil bila bilo ni samo še "
    "kako ko če vse lahko do po mi ga ker zelo tudi pa pri ima tako že jaz kaj kar ta tem zdaj med si ti te",
    "sv": "och i att det är en till på som de med för av inte den har ett jag vi du han hon var kan om så men "
    "från vill ska vad när eller också något mycket nu här vara blev blir efter sig mig dig oss hade bara "
    "alla upp ut över man ju där hur många sin min dem då",
    "uk": "і в не на я що з він а як це по але до у вона із за то ми ви вони все так його від же для про був "
    "була було були б якщо тільки вже або коли є дуже ще щоб цей цього який які мені мене їх ні може та й "
    "чи також при нас те",
}
LANGUAGES = tuple(_COMMON_WORDS)

_VOCABULARIES = {language: frozenset(words.split()) for language, words in _COMMON_WORDS.items()}
_WORD = re.compile(r"\w+(?:'\w*)?")
_LEAST_SHARE = 0.15
_LEAST_LEAD = 3


def written_language(text: str) -> str | None:
    """The text's language, when its common words leave no doubt."""
    words = _WORD.findall(text.lower())
    hits = Counter(
        {language: sum(word in known for word in words) for language, known in _VOCABULARIES.items()}
    )
    ((best, count),) = hits.most_common(1)
    found = _VOCABULARIES[best].intersection(words)
    for language, known in _VOCABULARIES.items():
        theirs = known.intersection(words) - found
        if language != best and len(found - known) < _LEAST_LEAD + 2 * len(theirs):
            return None
    return best if count >= _LEAST_SHARE * len(words) else None
