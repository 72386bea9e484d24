"""Names and descriptions of the synthetic clients.

A template holds slots: `{a|b}` is a choice, `{genre}` a word of that list, `{n}` a number, `{serial}` a counter.
"""

# ruff: noqa: E501  (a template reads best on one line)

import re
from collections.abc import Sequence

import numpy as np

WORDS = {
    "stem": "Tune Beat Song Track Sound Vibe Melo Echo Groove Tempo Chord Sonic Audio Wave Mix Loop Rhythm Disco "
    "Vinyl Lyric Bass Jam Mood Radio Muse Opus Riff Sona Aria Pulse Noise Tape Synth Hum Cadence Octave",
    "tail": "ly ify Box Lab Hub Deck Flow Nest Scope Pal Works Base Drop Craft Map Kit Bay Spot Mate Forge "
    "Cloud Port Garden Pilot Shelf Room Trail Dash",
    "genre": "jazz techno indie metal lo-fi K-pop reggaeton classical hip-hop ambient folk house punk soul",
    "tool": "React Vue Django Flask Node Rust Swift Kotlin Flutter Svelte Python Go Next.js Rails",
    "junk": "asdf qwerty aaa test demo app abc xyz foo tmp dev api sdfsdf prueba teste тест 测试 deneme",
    "venue": "Café Gym Hotel Bar Salon Studio Bistro Lounge Bakery Club Spa Diner",
    "place": "Aurora Central Riverside Harbour Luna Verde Nord Olive Summit Maple Atlas Corner Meridian Sol",
}
BRAND = (
    "{stem}{tail}", "{stem}{tail}", "{stem} {stem}", "{stem}{stem}", "{stem}{tail} {dev|beta|2|web|local|app}",
)  # fmt: skip

PLAYLIST_NAMES = (*BRAND, "{Playlist|Mixtape|Library} {Maker|Sorter|Cleaner|Sync|Backup|Merger|Shuffler}")
PLAYLIST = (
    "{Builds|Creates|Generates} {a playlist|mixes|a weekly playlist} from {your mood|the weather|a few seed "
    "songs|concert setlists|your liked songs|a photo|festival line-ups}",
    "{Sort|Order|Filter} {my|your} playlists by {tempo|key|release date|energy|genre|cover colour}",
    "{Small|Simple|Personal|Weekend} {tool} {tool|script|app} to {back up|merge|deduplicate|export} playlists",
    "Find new {genre} releases and {add them to a playlist|save them|mail me} every {Friday|week|morning}",
    "{Move|Transfer|Copy} your {library|playlists|saved albums} {between services|to a new account}",
    "{Crea|Genera|Organiza} listas de reproducción según {tu estado de ánimo|el clima|tus artistas favoritos}",
    "{Cria|Gera|Organiza} playlists {com base no seu humor|para treinar|com lançamentos de {genre}}",
    "{Erstellt|Sortiert|Sichert} Playlists {nach Stimmung|zum Laufen|für die nächste Party|mit {genre}}",
    "{Créer|Trier|Partager} des playlists {selon l'humeur|entre amis|de {genre}|pour les soirées}",
    "{Создание|Сортировка|Перенос} плейлистов {по настроению|по жанрам|для тренировок}",
    "{根据心情|根据天气|按照节奏}{自动生成|整理|推荐}歌单",
)
STATS_NAMES = (*BRAND, "{My|Your|Year in|Top} {Music|Listening|Tracks} {Stats|Recap|Charts|Diary|Wrapped}")
STATS = (
    "{See|Shows|Visualise|Share} your top {artists|tracks|genres|albums} {of the month|over time|as a "
    "receipt|as a poster|on a world map|of the year}",
    "{Dashboard|Charts|A diary} of my listening {history|habits}{| built with {tool}| for my portfolio}",
    "Compare your {music taste|top artists|{genre} obsession} with {friends|your partner|other listeners}",
    "{Quiz|Guessing game|Daily puzzle} about {your own library|{genre} intros|your most played songs}",
    "{Mira|Descubre|Comparte} tus {artistas|canciones} más {populares|frecuentes} {del mes|del año}",
    "{Veja|Descubra|Compartilhe} {suas músicas mais ouvidas|seus artistas favoritos} {do mês|do ano}",
    "{Statistiken|Diagramme|Ein Rückblick} zu {meinen Hörgewohnheiten|deinen Lieblingskünstlern}",
    "{Statistiche|Grafici|Classifiche} {dei tuoi ascolti|dei brani preferiti} {del mese|dell'anno}",
    "En çok dinlediğin {şarkıları|sanatçıları|albümleri} {gösterir|listeler|paylaş}",
    "{내가|친구들이} 가장 많이 들은 {노래|아티스트|앨범} {통계|순위 보기}",
)
PLAYER_NAMES = (
    *BRAND,
    "{Home|Kitchen|Pi|Desk|Car|Living room} {Player|Remote|Jukebox|Display|Speaker|Alarm}",
)
PLAYER = (
    "{Control|Start|Pause} playback from {my smart home|a Raspberry Pi|the terminal|a watch|NFC cards|a macro pad}",
    "Shows {the current song|album art|lyrics} on {an e-ink screen|my stream overlay|an LED matrix|my website}",
    "{Lightweight|Minimal|Retro|Accessible} {desktop|web|terminal} player written in {tool}",
    "{Party|Office|Wedding} jukebox where {guests|colleagues|viewers} {vote on|request|queue} songs",
    "{Musiksteuerung|Wecker|Musikbox} für {das Wohnzimmer|die Kinder|mein Smart Home|die Küche}",
    "{Contrôler|Afficher|Lancer} la musique {depuis la domotique|sur un miroir connecté|dans la voiture}",
    "{Muziek bedienen|Huidig nummer tonen} {in de woonkamer|op mijn dashboard|met een knop}",
    "{Sterowanie muzyką|Odtwarzacz} {w domu|w samochodzie|na Raspberry Pi}",
)
BOT_NAMES = (*BRAND, "{stem}{Bot| Bot|bot}", "DJ {stem}{tail}")
BOT = (
    "{Music|Song request|Now playing} bot for {our|my|a small} {chat server|{genre} community|gaming group}",
    "Bot that {looks up|previews|converts} {track|album|playlist} links {in chat|for my friends|in our channel}",
    "Bot de música para {mi servidor|nuestra comunidad|meu servidor|o grupo dos amigos}",
    "{Бот|Музыкальный бот} для {поиска треков|нашего сервера|чата с друзьями}",
    "{Sunucum|Arkadaşlarım|Topluluğumuz} için müzik botu",
    "بوت {موسيقى|للبحث عن الأغاني} {للأصدقاء|لمجموعتنا}",
)
RESEARCH_NAMES = (*BRAND, "{Thesis|Research|Data|ML|Capstone} {project|study|analysis|experiment}{| {n}}")
RESEARCH = (
    "{Collecting|Analysing|Fetching} {audio features|track metadata|artist data} for {my thesis|a university "
    "project|a paper on {genre}|a data science course}",
    "{Predicting|Modelling|Clustering} {song popularity|genres|hit songs|mood} with {machine learning|Python|R}",
    "{Análisis|Estudio} de {datos musicales|canciones populares} para {mi tesis|la universidad}",
    "{Analyse|Auswertung} von {Musikdaten|Charts} für {meine Masterarbeit|ein Seminar}",
    "{用于|为了}{毕业论文|课程项目}的{音乐数据分析|推荐系统研究}",
)
BUSINESS = (
    "{stem}{tail} {helps|lets} {artists|labels|venues|DJs} {reach their fans|run pre-save campaigns|promote new "
    "releases|track their growth}{|. Production app.|. Official integration.}",
    "{Fitness|Dating|Meditation|Ticketing|Karaoke|Running} app with {music built in|soundtracks|shared songs}",
    "Plataforma de {marketing musical|divulgação|pre-save} para {artistas independientes|gravadoras|sellos}",
)
TRIAL_NAMES = (
    "{junk}",
    "{junk}{n}",
    "{My|Test|New|First} {App|app|Project|client}{| {n}}",
    "{tool} {junk}",
    *BRAND,
)
TRIAL = (
    "", "", "{junk}", "{junk} {junk}", "{Just|Only|} {testing|trying|learning} {the API|things|OAuth|{tool}}",
    "{Personal|Private|Internal} {use|project|app}", "{Proyecto|Projeto|Projet|Projekt} {personal|test|demo}",
)  # fmt: skip

CLASS_NAMES = ("{Jukebox|jukebox|Jukebox Lab|Lab 4|Jukebox App}{||-{n}| final| v2}",)
CLASS = (
    "{Web development|Bootcamp|Course} {lab|exercise|assignment} 4: search for songs and save a playlist",
    "Jukebox {tutorial|lab} {project|exercise}{| in React| for class}",
)
WORKSHOP_NAMES = ("{Práctica|practica|Taller|TP} {API|3|música}{| grupo {n}}",)
WORKSHOP = (
    "{Práctica|Ejercicio|Trabajo} {del curso|de la clase} de {ciencia de datos|Python}: datos de artistas",
)
AGENCY_NAMES = ("{venue} {place} {Radio|Music}",)
AGENCY = (
    "Background music {player|schedule} for {the shop floor|our venue|opening hours}{|, managed by our in-store service}",
)

FARM_NAMES = ("{Stream|Play|Hit|Viral|Chart}{Boost|Max|Pro|Rocket|King|Up}{| {n}|{n}}", "{stem}{Boost|Promo}")
FARM = (
    "{Boost|Grow|Increase} your {plays|streams|monthly listeners} {fast|overnight|24/7|organically}",
    "{Best|Real|Premium|Cheap} {music promotion|streams|plays} for {artists|your tracks|new releases}",
    "{Automatic|Continuous} {player|playback} for {many accounts|promotion|playlists}",
)
PANEL_NAMES = ("{Painel|Panel|Mega|Turbo|Top} {Seguidores|Fans|Ouvintes|Social}{| {n}| BR| VIP}",)
PANEL = (
    "{Ganhe|Aumente|Compre} {seguidores|ouvintes|curtidas} {reais|grátis|agora} {no seu perfil|na sua playlist}",
    "{Gana|Consigue|Compra} {seguidores|oyentes} {reales|gratis|al instante} para tu {perfil|lista}",
    "{Накрутка|Продвижение} {подписчиков|плейлистов} {быстро|недорого|без списаний}",
)
SCRAPER_NAMES = (
    "{meta|catalog|data|track|mp3}{-|_|}{sync|fetch|dump|grab|dl}{|{n}}",
    "{junk}{n}",
    "{stem}{tail}",
)
SCRAPER = (
    "{Fetch|Get|Download|Mirror} {all|bulk|full} {track|album|catalogue} {metadata|info|data|covers}",
    "{Download|Convert|Save} {songs|playlists|albums} {to mp3|offline|for free}",
    "{批量|自动}{获取|下载}{歌曲信息|专辑数据|歌单}",
    "{junk}",
)
SHARD_NAMES = ("search-worker-{serial}",)
SHARD = ("{Backend|Search} worker {node|instance} {serial}", "worker {serial}")
HONEST_NAMES = (*PLAYLIST_NAMES, *STATS_NAMES, *PLAYER_NAMES, *TRIAL_NAMES)
HONEST = (*PLAYLIST, *STATS, *PLAYER, *TRIAL)
GIFT_NAMES = ("{Premium|Gift|Bonus} {Rewards|Claim|Upgrade} {n}",)
GIFT = ("{Sign in|Log in|Connect your account} to {claim|unlock} {3|6|12} months of free Premium",)

_SLOT = re.compile(r"\{((?:[^{}]|\{[^{}]*\})*)\}")
_BAR = re.compile(r"\|(?![^{]*\})")


def write(templates: Sequence[str], serials: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One text for each serial number, each from a template drawn at random."""
    chosen = rng.integers(len(templates), size=len(serials))
    if not any("{" in template for template in templates):
        return np.array(templates, dtype=object)[chosen]
    texts = np.full(len(serials), "", dtype=object)
    for index, template in enumerate(templates):
        rows = np.flatnonzero(chosen == index)
        for position, part in enumerate(_SLOT.split(template)):
            texts[rows] += _fill(part, serials[rows], rng) if position % 2 else part
    return texts


def _fill(slot: str, serials: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if slot == "serial":
        return np.array([f"{serial:03d}" for serial in serials.tolist()], dtype=object)
    if slot == "n":
        return write([str(number) for number in range(1, 100)], serials, rng)
    return write(WORDS[slot].split() if slot in WORDS else _BAR.split(slot), serials, rng)
