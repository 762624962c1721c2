#!/usr/bin/env bash
# The dictionary pass changes only what was left untranslated.
# shellcheck disable=SC2016,SC1111,SC1112
source tests/support/cli.sh

dictionary=(-dict de.db -src_lang en -tgt_lang de)
printf '%s\t%s\n' bald kahl fast schnell kind freundlich boot Stiefel sled 'Schlitten {m}' gift Geschenk rote Routine \
    red rot hand Hand 'hand brake' Handbremse street Straße miller Müller Vienna Wien who wer laptop 'Rechner; Laptop' \
    s Sekunde mm Millimeter 3D räumlich cold kalt | ok dict import - "${dictionary[@]}"

# becomes SOURCE TRANSLATION EXPECTED
becomes() {
    printf '%s\n' "$1" >src
    printf '%s\n' "$2" >pred
    ok replace-unk -pred pred -src src "${dictionary[@]}"
    equal "$(cat out)" "$3"
}

# stays SOURCE TRANSLATION
stays() {
    becomes "$1" "$2" "$2"
}

# In one script, only the source can show what was left.
stays 'the child is almost in the boat soon' 'das kind ist bald fast im boot'
refused 2 'with -src' replace-unk -pred pred "${dictionary[@]}"
[[ ! -s out ]] || die "text was written"
becomes 'Sleds, a hand brake and a hand on the street' 'Sleds, eine hand brake und eine hand auf der street' \
    'Schlitten, eine Handbremse und eine hand auf der Straße'
becomes 'ON THE STREETS' 'AUF DER STREETS' 'AUF DER STRASSE'

# Words of both languages.
stays 'he will be bald soon' 'er wird bald kahl sein'
stays 'he will be bald soon' 'er wird bald bald sein'
stays 'a gift of poison' 'eine Gabe von Gift'
stays 'rotes and a laptop' 'rotes und ein laptop'

# A name needs an entry of its own.
becomes 'a miller in Vienna' 'ein miller in Vienna' 'ein Müller in Wien'
for name in 'Miller' 'Mr. Miller' 'Ann Miller' 'Cold Street' 'Vienna Mills' WHO; do
    stays "I saw $name there" "ich sah dort $name"
done
stays 'Miller Jones sings' 'Miller Jones singt'

for text in www.example.org/sled/cold a.org/?street=cold sled@example.org /usr/sled 'C:\sled' ./sled .sled '{sled}' \
    '{{ sled }}' '$sled' '${sled}' '%s' '%(sled)s' '#sled' '@sled' --sled 'sled()' 'cold(sled)' sled=1 sled::cold \
    '`a cold sled`' '<code>sled</code>' '<a href="sled">' '5 mm' 3D '"cold street"' '„cold street“' '«cold street»'; do
    becomes "see $text , a sled" "siehe $text , ein sled" "siehe $text , ein Schlitten"
done
becomes 'a "sled" (cold), sled/street...cold' 'ein "sled" (cold), sled/street...cold' \
    'ein "Schlitten" (kalt), Schlitten/Straße...kalt'

# Two scripts need no source. Text in any script keeps Latin names and code.
printf '%s\t%s\n' apple яблоко window окно | ok dict import - -dict ru.db -src_lang en -tgt_lang ru
echo 'Это apple, а не Apple, Windows или `apple`.' | ok replace-unk -pred - -dict ru.db -src_lang en -tgt_lang ru
equal "$(cat out)" 'Это яблоко, а не Apple, Windows или `apple`.'
kept='«окно в мир» to я@почта.рф, C:\окно and #окно'
echo "Окно: $kept" | ok replace-unk -pred - -dict ru.db -src_lang ru -tgt_lang en -translit
equal "$(cat out)" "Window: $kept"
