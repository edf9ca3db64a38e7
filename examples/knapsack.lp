\ Pack the most value into 20 kg. There are up to six tins.
Maximize
 value: 60 tent + 45 stove + 30 camera + 19.5 rope + 12 tins
Subject To
 weight: 7 tent + 5 stove + 3 camera + 2 rope + 1.5 tins <= 20
 cooking: tins - 6 stove <= 0
Bounds
 0 <= tins <= 6
Binary
 tent stove camera rope
General
 tins
End
