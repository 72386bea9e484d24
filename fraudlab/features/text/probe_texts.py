"""Synthetic texts, in many scripts and shapes, on which a fast model is tuned and then checked."""

_LINES = """\
Weather widget|Nightly backup of customer invoices to cold storage|test|app 2|My First Project|N/A|asdfgh
BUY 10,000 FOLLOWERS NOW!!! cheap & fast >>> http://example.com/win?id=42|x|.|0|???|user_83921|JohnDoe1987
Mum of two, coffee addict, runner. Views are my own. #travel #food @home|Anna Kowalska|Li Wei|dependabot[bot]
We synchronise orders between our warehouse and three online shops, and send a summary every Monday.
Senior software engineer working on compilers, Rust and distributed systems|lol idk tbh :) <3|OK|Maria Rossi
Aplicación para reservar mesas en restaurantes de Madrid|¡Gana dinero desde casa sin esfuerzo!|José García
Outil interne de suivi des livraisons et des retours|Étudiante en droit, passionnée de cinéma|François
Schnittstelle zur Abrechnung von Ladevorgängen für Elektroautos|Jürgen Müller|Datenschutzgrundverordnung
La vita è bella quando si viaggia con gli amici|Loja virtual de roupas e acessórios, entregamos em todo o país
Een kleine app om fietsroutes te plannen|Narzędzie do analizy sprzedaży|Müşteri destek uygulaması|Mehmet
Сервис для отслеживания посылок и уведомлений|Иван Петров|Быстрый заработок без вложений, пиши в личку
用于查询天气和空气质量的小程序|张伟|免费领取优惠券，点击链接|毎朝ニュースを要約して届けるボットです|さくら
음식 배달 주문을 관리하는 앱입니다|김민준|تطبيق لحجز المواعيد الطبية|محمد|אפליקציה לניהול משימות
मौसम की जानकारी देने वाला ऐप|แอปสั่งอาหารออนไลน์|Εφαρμογή για κρατήσεις|Ứng dụng học tiếng Anh|Aplikasi kasir
🔥🔥🔥|❤️ music ✨ love 🌍 peace|★彡 ~*~ ♥ ~*~ 彡★|aaaaaaaaaaaaaaaaaaaaaaaa|!!!!!!!!!!!!|- - - - - -|2024-03-01
GET /v1/users/{id}/orders?limit=100|SELECT * FROM users WHERE id = 1; --|<b>hello</b>|{"key": null}|v2.1.0-rc3
9f86d081884c7d659a2feaa0c55ad015|192.0.2.17|+1 555 0100|info@example.org|Mozilla/5.0 (X11; Linux x86_64)
The committee met on Tuesday. After a long debate, it postponed the vote until the auditors had reported.
Official account of the city library: opening hours, events and new books|Be yourself, everyone else is taken
"""

_UNSEEN = """\
Invoice export|demo|Photo printing kiosk for airports|FREE GIFT CARDS click here|qwerty123|q|...|42|ci-runner
Retired teacher who grows tomatoes and argues about football|Olga Lindqvist|tmarsh|Kwame Boateng|Zelda Orr
Herramienta de facturación para autónomos|Réveil intelligent|Fahrplanauskunft|Ricette della nonna|Bom dia
Прогноз курса валют|在线教育平台|予約管理システム|부동산 정보|متجر إلكتروني|नमस्ते
😀 👍|POST /oauth/token|zzzzzzzzzz
"""

PROBES = ["", *_LINES.replace("\n", "|").strip("|").split("|")]
# Never tuned on. The last is longer than most models read.
CHECKS = [*_UNSEEN.replace("\n", "|").strip("|").split("|"), _UNSEEN * 2]
