\ Give each of three people one job, in the fewest hours.
Minimize
 hours: 9 ann_bake + 2 ann_wash + 7 ann_drive
      + 6 bob_bake + 4 bob_wash + 3 bob_drive
      + 5 cai_bake + 8 cai_wash + 1 cai_drive
Subject To
 ann: ann_bake + ann_wash + ann_drive = 1
 bob: bob_bake + bob_wash + bob_drive = 1
 cai: cai_bake + cai_wash + cai_drive = 1
 bake: ann_bake + bob_bake + cai_bake = 1
 wash: ann_wash + bob_wash + cai_wash = 1
 drive: ann_drive + bob_drive + cai_drive = 1
Binary
 ann_bake ann_wash ann_drive bob_bake bob_wash bob_drive cai_bake cai_wash cai_drive
End
