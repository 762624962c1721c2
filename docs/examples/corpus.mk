# Translates a corpus in parts. Repeat the command until it succeeds: finished parts stay, and the others continue.
#
#     make -f corpus.mk -j 4 MODEL=model.pt SRC=corpus.en OUT=corpus.de OPTIONS='-threads 2'

MODEL = model.pt
SRC = corpus.en
OUT = corpus.de
PARTS = 8
OPTIONS =

$(OUT): $(foreach i,$(shell seq $(PARTS)),$(OUT).$(i)-of-$(PARTS))
	cat $^ >$@.joining
	mv $@.joining $@

# ferry gives a part its name only when it is complete.
$(OUT).%-of-$(PARTS): $(MODEL) $(SRC)
	ferry translate -model $(MODEL) -src $(SRC) -part $*/$(PARTS) -output $@ $(OPTIONS)
